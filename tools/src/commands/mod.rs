//! The subcommands, a file each.

mod assemble;
mod disassemble;
mod verify;

use crate::messages::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    As(assemble::Args),
    Dis(disassemble::Args),
    Verify(verify::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Command::As(args) => args.run(),
            Command::Dis(args) => args.run(),
            Command::Verify(args) => args.run(),
        }
    }
}
