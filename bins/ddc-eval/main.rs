//! `ddc-eval`: runs cases, or reads results, and prints a report.

mod cli;
mod show;
#[cfg_attr(not(feature = "temporal"), path = "without_temporal.rs")]
#[cfg_attr(feature = "temporal", path = "with_temporal.rs")]
mod temporal;

use std::process::ExitCode;

use ddc_config::matrix::Matrix;
use ddc_core::usage::Spend;
use ddc_core::{Error, Result};
use ddc_eval::report::{self, EvalReport};
use ddc_eval::{Monitor, Options};
use ddc_store::Home;
use ddc_term::{Common, Exit, Gauge, Interrupt, OutputFile};

use cli::{Cli, Command};

struct GaugeMonitor(Gauge);

impl Monitor for GaugeMonitor {
    fn notice(&self, text: &str) {
        self.0.say(text);
    }

    fn expect(&self, runs: usize) {
        self.0.expect(runs);
    }

    fn finished(&self, spent: Spend) {
        self.0.advance(spent.to_string());
    }
}

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command, options, common }| {
        let home = || Home::locate(common.home.as_deref(), common.config.as_deref());
        match command {
            None => run(&options, &home()?, &common).await,
            Some(Command::Stats { file }) => {
                let files = ReportFiles::check(&options)?;
                files.write(&ddc_eval::analyse(&file, &options.analysis)?, &common).map(|()| Exit::Yes)
            }
            Some(Command::Experience) => show::experience(&home()?.open_store()?.experience()?, &common),
            Some(Command::Worker) => {
                let address = options
                    .temporal
                    .as_ref()
                    .ok_or_else(|| Error::input("a worker needs --temporal ADDR"))?;
                temporal::serve(address, &options, &home()?).await
            }
            Some(Command::Mcp) => ddc_agent::bridge().await.map(|()| Exit::Yes),
        }
    })
}

async fn run(options: &Options, home: &Home, common: &Common) -> Result<Exit> {
    let (files, interrupt, mut outcome) = (ReportFiles::check(options)?, Interrupt::listen()?, None);
    let evaluate = async {
        let monitor = GaugeMonitor(Gauge::start());
        outcome = Some(match &options.temporal {
            Some(address) => temporal::evaluate(address, options, home, &monitor).await,
            None => ddc_eval::evaluate(options, home, &monitor).await,
        })
    };
    interrupt.unless_signalled(evaluate).await;
    match outcome.transpose()? {
        Some(Some(report)) => files.write(&report, common).map(|()| exit_of(&report, options)),
        Some(None) => Ok(Exit::Yes),
        None => {
            ddc_term::note(match options.temporal {
                Some(_) => "Detached. It goes on: the same command attaches again, and with --stop ends it.",
                None => "Interrupted. The finished runs are kept: add --resume to go on.",
            });
            Ok(interrupt.exit().unwrap_or(Exit::CouldNotFindOut))
        }
    }
}

fn exit_of(report: &EvalReport, options: &Options) -> Exit {
    let has_errors = report
        .cases
        .iter()
        .any(|case| case.run.error.is_some() || case.repeats.iter().any(|run| run.error.is_some()));
    match report.baseline().filter(|_| options.fail_on_regression) {
        _ if report.stopped.is_some() => Exit::Paused,
        _ if has_errors || options.matrix.matrix && report.has_only_errors() => Exit::CouldNotFindOut,
        Some(comparison) => Exit::yes_if(!comparison.regressed),
        None => Exit::yes_if(options.matrix.matrix || report.failed == 0),
    }
}

/// The files that the report is written to. They are checked before anything is paid for.
struct ReportFiles {
    json: Option<OutputFile>,
    html: Option<OutputFile>,
    junit: Option<OutputFile>,
}

impl ReportFiles {
    fn check(options: &Options) -> Result<Self> {
        let [json, html, junit] =
            [&options.analysis.report, &options.analysis.html, &options.junit].map(OutputFile::if_named);
        Ok(Self { json: json?, html: html?, junit: junit? })
    }

    fn write(&self, report: &EvalReport, common: &Common) -> Result<()> {
        if common.json {
            ddc_term::print_json(report);
        } else if [&self.json, &self.html, &self.junit].into_iter().flatten().all(|file| !file.is_stdout()) {
            show::report(report);
        }
        self.html.iter().try_for_each(|file| file.write(&report::to_html(report)))?;
        self.junit.iter().try_for_each(|file| file.write(&report::to_junit(report)?))?;
        let Some(file) = &self.json else { return Ok(()) };
        file.write(&format!("{:#}\n", ddc_redact::masked_json(report)))?;
        if let Some(matrix) =
            report::to_matrix(report).filter(|matrix| !matrix.cell.is_empty() && !file.is_stdout())
        {
            let beside = file.beside(Matrix::FILE);
            beside.keep_former()?;
            beside.write(&matrix.to_toml()?)?;
            ddc_term::note(&format!("Wrote {beside}. Teams use it once it is in ddc's home."));
        }
        Ok(())
    }
}
