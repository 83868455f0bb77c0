#!/bin/sh
# Stands first on PATH under each runner's name, and makes that runner report every test.
name=${0##*/}
others=
real=
old_ifs=$IFS
IFS=:
for folder in $PATH; do
    [ "$folder" = "$TEST_HOOKS/bin" ] && continue
    others=${others:+$others:}$folder
    [ -z "$real" ] && [ -f "$folder/$name" ] && [ -x "$folder/$name" ] && real=$folder/$name
done
IFS=$old_ifs
[ -n "$real" ] || { echo "$name: command not found" >&2; exit 127; }

# Runs the real program, with a copy of its output as the report.
recorded() {
    report=$TEST_REPORTS/$name.$$
    { "$real" "$@" 2>&1; echo $? >"$HOME/status.$$"; } | tee -p -a "$report"
    read -r status <"$HOME/status.$$"
    exit "$status"
}

case $name in
python* | pytest)
    # A version manager's own shim may look the name up again.
    PATH=$others
    case :$PYTHONPATH: in *":$TEST_HOOKS:"*) ;; *) export PYTHONPATH="$TEST_HOOKS${PYTHONPATH:+:$PYTHONPATH}" ;; esac
    ;;
cargo)
    PATH=$others
    case " $* " in *" test "* | " t "*)
        # Quiet output has no names, and uncaptured output breaks the lines that do.
        for argument; do
            shift
            case $argument in
            -q | --quiet | --nocapture | --no-capture | --no-fail-fast | --format=terse) ;;
            test | t) [ -n "$seen" ] && set -- "$@" "$argument" || set -- "$@" test --no-fail-fast; seen=1 ;;
            *) set -- "$@" "$argument" ;;
            esac
        done
        recorded "$@"
    esac
    ;;
go)
    PATH=$others
    if [ -n "$TEST_GO_CACHE" ] && [ ! -d "$HOME/.cache/go-build" ]; then
        mkdir -p "$HOME/.cache" && cp -rs "$TEST_GO_CACHE" "$HOME/.cache/go-build"
    fi
    if [ "$1" = test ]; then
        shift
        recorded test -v -count=1 "$@"
    fi
    ;;
node)
    [ -n "$TEST_RUNNER" ] && PATH=$others exec "$real" "$@"
    uses_node_test= reporters= destinations= script=
    for argument; do
        case $argument in
        --test) uses_node_test=1 ;;
        --test-reporter-destination*) destinations=1 ;;
        --test-reporter*) reporters=1 ;;
        -*) ;;
        *) [ -z "$script" ] && [ -f "$argument" ] && script=$argument ;;
        esac
    done
    case $script in
    */jest | */jest.js)
        TEST_RUNNER=jest exec "$real" "$@" --json --outputFile="$TEST_REPORTS/jest.$$" ;;
    */vitest | */vitest.mjs)
        TEST_RUNNER=vitest exec "$real" "$@" --reporter=default --reporter=json --outputFile.json="$TEST_REPORTS/jest.$$" ;;
    "") ;;
    *) grep -q "node:test" "$script" && uses_node_test=1 ;;
    esac
    if [ -n "$uses_node_test" ]; then
        [ -n "$destinations" ] || set -- --test-reporter-destination=stdout "$@"
        [ -n "$reporters" ] || set -- --test-reporter=tap "$@"
        echo '{"runner": "node"}' >>"$TEST_REPORTS/lines.$$"
        TEST_RUNNER=node exec "$real" --test-reporter="$TEST_HOOKS/reporter.mjs" --test-reporter-destination=stderr "$@"
    fi
    ;;
esac
exec "$real" "$@"
