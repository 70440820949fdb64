//! Files made of modules as they are, without decoding them.

use super::Pieces;
use crate::bitcode::codes::MAGIC;
use crate::bitcode::read::BitcodeModule;

/// A bitcode file with these modules, each followed by its string table.
pub fn join(modules: &[BitcodeModule]) -> Pieces {
    let mut file = Pieces::default();
    file.push(MAGIC.to_vec());
    for (position, module) in modules.iter().enumerate() {
        file.push(module.stream().slice_ref(module.blocks()));
        let is_shared = |next: &BitcodeModule| {
            next.string_table().map(<[u8]>::as_ptr_range) == module.string_table().map(<[u8]>::as_ptr_range)
        };
        if let Some(table) = module.string_table().filter(|_| !modules.get(position + 1).is_some_and(is_shared)) {
            file.push(crate::bitcode::write::string_table_block(table));
        }
    }
    file
}
