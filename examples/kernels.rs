//! Lists GPU kernels with their attributes: `cargo run --example kernels -- main.o gfx90a`
//!
//! With a second argument it reads that GPU's images out of a fat object.

use std::path::Path;

use bitweld_ir::{Input, Module, OpenOptions, Selector};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: kernels FILE [ARCH]")?;
    let options = OpenOptions { offload_arch: arguments.next().map(Selector), ..OpenOptions::default() };
    for module in Module::read_all(&Input::open(Path::new(&path), &options)?, &options)? {
        for kernel in module.functions().filter(|function| function.is_kernel()) {
            let parameters: Vec<_> = kernel.parameters().map(|ty| ty.to_string()).collect();
            println!("{} takes {}", kernel.global(), parameters.join(", "));
            kernel.attributes().for_each(|attribute| println!("  {attribute}"));
        }
    }
    Ok(())
}
