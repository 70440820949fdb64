//! Prints who calls whom: `cargo run --example call_graph -- program.bc`

use std::collections::BTreeSet;

use bitweld_ir::{Module, Operand};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = Module::open(std::env::args_os().nth(1).ok_or("usage: call_graph FILE")?)?;
    for function in module.functions() {
        let mut seen = BTreeSet::new();
        for call in function.instructions() {
            let callee = match call.callee() {
                Some(Operand::Global(global)) => global.to_string(),
                Some(_) => "(indirect)".to_owned(),
                None => continue,
            };
            let place = call.location().map(|location| format!(" at {location}")).unwrap_or_default();
            if seen.insert(callee.clone()) {
                println!("{} -> {callee}{place}", function.global());
            }
        }
    }
    Ok(())
}
