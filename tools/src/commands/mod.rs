//! The subcommands, a file each.

mod assemble;
mod completions;
mod disassemble;
mod man;
mod verify;

use crate::messages::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    As(assemble::Args),
    Dis(disassemble::Args),
    Verify(verify::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Command::As(args) => args.run(),
            Command::Dis(args) => args.run(),
            Command::Verify(args) => args.run(),
            Command::Completions(args) => args.run(),
            Command::Man(args) => args.run(),
        }
    }
}
