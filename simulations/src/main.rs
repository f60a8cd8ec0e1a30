//! The simulator's command line.

use std::{
    fs,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use anyhow::Result;
use clap::Parser;
use comem_sim::{fuzz, scale};

#[derive(Parser)]
#[command(about = "Runs comem's core on a virtual network, clock and disk")]
enum Command {
    /// Runs many seeds, and stops at the first that breaks a guarantee.
    Seeds {
        /// How many.
        count: u64,
        /// The first.
        #[arg(long, default_value_t = 0)]
        from: u64,
    },
    /// Runs one seed, and prints each thing that happens.
    Replay { seed: u64 },
    /// Measures lag and traffic in a large team.
    Scale(scale::Options),
    /// Writes the fuzz targets' starting inputs, a folder for each.
    Corpus { folder: PathBuf },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Seeds { count, from } => {
            let threads = thread::available_parallelism()?.get();
            let has_failed = AtomicBool::new(false);
            let share = |offset: usize| {
                let seeds = (from..from + count).skip(offset).step_by(threads);
                let mut seeds = seeds.take_while(|_| !has_failed.load(Ordering::Relaxed));
                seeds
                    .try_for_each(|seed| comem_sim::run(seed, false))
                    .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
            };
            thread::scope(|scope| {
                let workers: Vec<_> =
                    (0..threads).map(|offset| scope.spawn(move || share(offset))).collect();
                workers.into_iter().try_for_each(|worker| {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
            })?;
            println!("{count} seeds passed");
        }
        Command::Replay { seed } => comem_sim::run(seed, true)?,
        Command::Scale(options) => println!("{}", scale::measure(&options)?),
        Command::Corpus { folder } => {
            for target in fuzz::TARGETS {
                fs::create_dir_all(folder.join(target.name))?;
                for (number, input) in (target.corpus)()?.into_iter().enumerate() {
                    fs::write(folder.join(target.name).join(format!("start-{number}")), input)?;
                }
            }
        }
    }
    Ok(())
}
