//! The subcommands, a file each.

use crate::messages::Outcome;

macro_rules! commands {
    ($($name:ident in $module:ident;)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($name($module::Args),)*
        }

        impl Command {
            pub fn run(self) -> Outcome {
                match self {
                    $(Command::$name(args) => args.run(),)*
                }
            }
        }
    };
}

mod assemble;
mod cat;
mod completions;
mod diff;
mod disassemble;
mod dump;
mod extract;
mod info;
mod install_shims;
mod link;
mod lto;
mod man;
mod nm;
mod offload;
mod size;
mod split;
mod strip;
mod verify;

commands! {
    As in assemble;
    Dis in disassemble;
    Verify in verify;
    Link in link;
    Lto in lto;
    Offload in offload;
    InstallShims in install_shims;
    Info in info;
    Size in size;
    Diff in diff;
    Nm in nm;
    Dump in dump;
    Extract in extract;
    Strip in strip;
    Split in split;
    Cat in cat;
    Completions in completions;
    Man in man;
}
