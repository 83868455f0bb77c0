//! The command line. Results go to standard output; logs and progress to standard error.

mod dead;
mod eval;
mod inputs;
mod junit;
mod native;
mod print;
mod records;
pub mod rules;
mod status;
mod submit;
mod verify;
mod work;

use crate::config::Config;
use crate::gather::sandbox::supervise;
use crate::{telemetry, worker};
use clap::{CommandFactory, Parser, Subcommand};
use status::Status;
use std::path::PathBuf;
use std::process::ExitCode;

/// Verifies what agents say they have done, and records why.
#[derive(Parser)]
#[command(name = "umpired", version, after_help = status::HELP)]
struct Cli {
    /// A TOML file of settings. UMPIRED_SECTION__KEY variables override it
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Verify events here, with no broker. Each run adds a record
    #[command(after_help = status::HELP)]
    Verify(verify::Args),
    /// Consume task events from RabbitMQ, record the verdicts and publish them
    Worker(work::Args),
    /// Publish task events for the workers
    #[command(after_help = status::HELP)]
    Submit(submit::Args),
    /// Score the verifiers on labelled cases
    Eval(eval::Args),
    /// Read the store
    #[command(subcommand)]
    Records(records::Command),
    /// See or requeue events that could not even be given an error verdict
    #[command(subcommand)]
    Dead(dead::Command),
    /// List the rules, or explain one
    Rules(rules::Args),
    /// Print a completion script for your shell
    Completions { shell: clap_complete::Shell },
    #[command(name = worker::isolate::COMMAND, hide = true)]
    Isolated,
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == supervise::COMMAND) {
        return supervise::main().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let cli = Cli::parse();
    use_ring_for_tls();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build();
    let status = runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(run(cli)));
    ExitCode::from(status.unwrap_or_else(|error| status::report(&error)) as u8)
}

pub fn use_ring_for_tls() {
    #[expect(deprecated, reason = "ring builds without cmake, and is the one TLS stack here")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

async fn run(cli: Cli) -> anyhow::Result<Status> {
    if let Command::Isolated = cli.command {
        return worker::isolate::child().await.map(|()| Status::Passed);
    }
    let config = Config::load(cli.config.as_deref())?;
    telemetry::start(&config.log)?;
    match cli.command {
        Command::Verify(args) => verify::run(args, config).await,
        Command::Worker(args) => work::run(args, config).await,
        Command::Submit(args) => submit::run(args, config).await,
        Command::Eval(args) => eval::run(args, config).await,
        Command::Records(command) => records::run(command, config).await,
        Command::Dead(command) => dead::run(command, config).await,
        Command::Rules(args) => rules::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "umpired", &mut script);
            std::io::Write::write_all(&mut std::io::stdout(), &script)?;
            Ok(Status::Passed)
        }
        Command::Isolated => Ok(Status::Passed),
    }
}
