// A reporter for `node --test` that writes one JSON line a test beside the usual output.
import { appendFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const report = `${process.env.TEST_REPORTS}/lines.${process.pid}`;

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* (events) {
  for await (const { type, data } of events) {
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const failed = type === 'test:fail';
    const error = data.details?.error;
    const file = data.file?.startsWith('file:') ? fileURLToPath(data.file) : data.file;
    // Node reports a file with no tests as one pass, and a test left out by a filter as skipped.
    const isFile = file !== undefined && resolve(data.name) === file;
    const isGroup = isFile || data.details?.type === 'suite';
    const isFiltered = /does not match pattern|'only' option not set/.test(data.skip ?? '');
    const isPutOff = data.skip !== undefined || data.todo !== undefined;
    if (isFiltered || error?.failureType === 'subtestsFailed' || (isGroup && !failed && !isPutOff)) continue;
    let status = failed ? (isFile ? 'error' : 'fail') : 'pass';
    if (isPutOff) status = data.todo === undefined ? 'skip' : 'expected_failure';
    const cause = error?.cause ?? error;
    const reason = typeof data.skip === 'string' ? data.skip : '';
    const message = cause ? `${cause.name ?? ''}: ${cause.message ?? cause}`.slice(0, 2000) : reason;
    const place = file && relative(process.env.TEST_ROOT, file);
    appendFileSync(report, `${JSON.stringify({ runner: 'node', file: place, name: isFile ? '' : data.name, status, message })}\n`);
  }
}
