//! `bitweld dump`

use std::io::Write;
use std::path::{Path, PathBuf};

use bitweld_ir::bitcode::dump::{self, Detail, Statistics};
use bitweld_ir::input::Input;
use bitweld_ir::{Error, Escaped, Result};
use serde_json::json;

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Show the blocks, abbreviations and records of a bitstream, up to any damage
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bitweld dump broken.bc | tail\n  bitweld dump --stats program.bc")]
pub struct Args {
    /// Any bitstream, or objects or archives with bitcode, or - for standard input. Text is assembled first
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,

    /// Show only the sizes, by kind of block and record
    #[arg(long)]
    stats: bool,

    /// Show the sizes as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (mut streams, mut errors) = (Vec::new(), Vec::new());
        for path in &self.inputs {
            let found = files::read(path).and_then(|input| input.bitstreams(&self.read.open_options()));
            streams.extend(found.map_err(|error| errors.push(error)).unwrap_or_default());
        }
        files::write(Path::new("-"), |out| self.show(&streams, out, &mut errors))?;
        if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
    }

    fn show(&self, streams: &[Input], out: &mut dyn Write, errors: &mut Vec<Error>) -> Result<()> {
        let mut reports = Vec::new();
        for (index, Input { name, bytes, .. }) in streams.iter().enumerate() {
            if streams.len() > 1 && !self.json {
                writeln!(out, "{}{}:", if index == 0 { "" } else { "\n" }, Escaped(name.as_bytes()))?;
            }
            let damage = if self.stats || self.json {
                let statistics = Statistics::gather(bytes, Detail::Records);
                match self.json {
                    true => reports.push(to_json(name, &statistics)),
                    false => write!(out, "{statistics}")?,
                }
                statistics.damage
            } else {
                dump::list(bytes, out).err()
            };
            match damage {
                Some(error) if error.io_kind().is_some() => return Err(error),
                damage => errors.extend(damage.map(|error| error.in_file(name))),
            }
        }
        if self.json {
            out.write_all(crate::json::to_text(&json!(reports)).as_bytes())?;
        }
        Ok(())
    }
}

fn to_json(name: &str, statistics: &Statistics) -> serde_json::Value {
    let record = |record: &dump::RecordStatistics| {
        let dump::RecordStatistics { code, name, count, bits, abbreviated } = record;
        json!({ "code": code, "name": name, "count": count, "bits": bits, "abbreviated": abbreviated })
    };
    let block = |block: &dump::BlockStatistics| {
        let dump::BlockStatistics { id, name, count, bits, abbreviations, records } = block;
        let records: Vec<_> = records.iter().map(record).collect();
        json!({ "id": id, "name": name, "count": count, "bits": bits, "abbreviations": abbreviations, "records": records })
    };
    json!({
        "file": name,
        "bytes": statistics.bytes,
        "blocks": statistics.blocks.iter().map(block).collect::<Vec<_>>(),
        "other_bits": statistics.other_bits,
        "damage": statistics.damage.as_ref().map(Error::to_string),
    })
}
