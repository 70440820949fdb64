//! The changes that can be made to a module. One that fails changes nothing.

use super::Module;
use crate::intrinsics::PREFIX;
use crate::ir::metadata::{Metadata, NamedMetadata};
use crate::ir::{
    self, Attribute, AttributeIndex, AttributeKind, AttributePlaces, AttributeShape, ConstantId, ConstantKind,
    GlobalId, GlobalKind, Linkage, StringId, TypeId, Variable,
};
use crate::{Escaped, Result, bail, symbols, transform};

impl Module {
    /// Renames a global, and with it the comdat that has its name. The name has to be free, and not LLVM's own.
    pub fn rename(&mut self, id: GlobalId, name: impl AsRef<[u8]>) -> Result<()> {
        if self.0.name_of(id) == name.as_ref() {
            return Ok(());
        } else if self.0.name_of(id).starts_with(PREFIX) {
            bail!("@{} is LLVM's own, and cannot be renamed", Escaped(self.0.name_of(id)));
        }
        let (name, global) = (self.free_name(name.as_ref())?, &self.0.globals[id]);
        if let Some(comdat) = global.comdat.filter(|comdat| self.0.comdats[comdat.index()].name == global.name) {
            if self.0.comdats.iter().any(|comdat| comdat.name == name) {
                bail!("there is already a comdat ${}", self.0.strings.display(name));
            }
            self.0.comdats[comdat.index()].name = name;
        }
        self.0.globals[id].name = name;
        Ok(())
    }

    fn free_name(&self, name: &[u8]) -> Result<StringId> {
        if name.is_empty() || name.contains(&0) || name.starts_with(PREFIX) {
            bail!("'{}' cannot be the name of a global", Escaped(name));
        } else if self.0.find_global(name).is_some() {
            bail!("there is already a global @{}", Escaped(name));
        }
        Ok(self.0.strings.intern(name))
    }

    /// Sets a global's linkage. A local one also resets its visibility. [`Self::verify`] tells whether it fits.
    pub fn set_linkage(&mut self, id: GlobalId, linkage: Linkage) {
        match linkage.is_local() {
            true => transform::make_local(&mut self.0.globals[id], linkage),
            false => self.0.globals[id].linkage = linkage,
        }
    }

    /// Gives a function an attribute that is a bare keyword, such as `noinline`.
    pub fn add_attribute(&mut self, function: GlobalId, keyword: &str) -> Result<()> {
        let fits = |kind: &AttributeKind| {
            kind.shape() == AttributeShape::Flag && kind.places().contains(AttributePlaces::FUNCTION)
        };
        let Some(kind) = AttributeKind::from_keyword(keyword.as_bytes()).filter(fits) else {
            bail!("'{}' is no attribute that a function can have without a value", Escaped(keyword.as_bytes()));
        };
        self.edit_attributes(function, |_, set| set.push(Attribute::Flag(kind)))
    }

    /// Gives a function the attribute `"key"="value"`, in place of any with that key.
    pub fn set_string_attribute(&mut self, function: GlobalId, key: &str, value: &str) -> Result<()> {
        if key.is_empty() || key.contains('\0') || value.contains('\0') {
            bail!("an attribute needs a key, and cannot hold a null byte");
        }
        let [key, value] = [key, value].map(|text| self.0.strings.intern(text.as_bytes()));
        self.edit_attributes(function, |_, set| set.push(Attribute::String { key, value }))
    }

    /// Takes from a function the attribute with this keyword or key, if it has one.
    pub fn remove_attribute(&mut self, function: GlobalId, name: &str) -> Result<()> {
        self.edit_attributes(function, |module, set| {
            set.retain(|&attribute| super::Attribute { module, attribute }.name() != name.as_bytes());
        })
    }

    fn edit_attributes(&mut self, id: GlobalId, edit: impl FnOnce(&ir::Module, &mut Vec<Attribute>)) -> Result<()> {
        let module = &self.0;
        let Some(function) = module.globals[id].as_function() else {
            bail!("@{} is not a function", Escaped(module.name_of(id)));
        };
        let edit = |set: &mut _| edit(module, set);
        let list = module.attributes.edit(&module.strings, function.attributes, AttributeIndex::Function, edit);
        self.0.globals[id].as_function_mut().into_iter().for_each(|function| function.attributes = list);
        // A summary repeats some attributes.
        self.0.drop_summary();
        Ok(())
    }

    /// Turns a definition into an external declaration, unless an alias or a `blockaddress` needs it.
    pub fn remove_definition(&mut self, id: GlobalId) -> Result<()> {
        let module = &self.0;
        if is_definition_needed(module, id) {
            bail!("an alias, an ifunc or a blockaddress needs the definition of @{}", Escaped(module.name_of(id)));
        }
        let mut global = module.globals[id].clone();
        transform::make_declaration(module, &mut global);
        self.0.globals[id] = global;
        Ok(())
    }

    /// Adds an external constant variable that holds `bytes`, as an array of `i8`.
    pub fn add_constant(&mut self, name: impl AsRef<[u8]>, bytes: &[u8]) -> Result<GlobalId> {
        let (name, module) = (self.free_name(name.as_ref())?, &mut self.0);
        let ty = module.types.array(TypeId::I8, bytes.len() as u64);
        let pointer = module.types.pointer(ir::DataLayout::parse(&module.data_layout)?.globals_address_space);
        let variable = Variable { initializer: Some(module.data(ty, bytes)), is_constant: true, ..Variable::default() };
        module.check_size()?;
        Ok(module.globals.push(ir::Global::new(name, pointer, ty, GlobalKind::Variable(variable))))
    }

    /// Appends the node `!{!"text", ...}` to the named metadata `name`, which is made if there is none.
    pub fn add_named_metadata(&mut self, name: &str, texts: &[&str]) -> Result<()> {
        if name.is_empty() {
            bail!("named metadata needs a name");
        }
        let ir::Module { strings, nodes, named_metadata, .. } = &mut self.0;
        let texts: Vec<Metadata> = texts.iter().map(|text| strings.intern(text.as_bytes()).into()).collect();
        let (name, node) = (strings.intern(name.as_bytes()), nodes.tuple(&texts));
        match named_metadata.iter_mut().find(|list| list.name == name) {
            Some(list) => list.operands.push(node),
            None => named_metadata.push(NamedMetadata { name, operands: vec![node] }),
        }
        self.0.unique_nodes();
        Ok(())
    }
}

fn is_definition_needed(module: &ir::Module, id: GlobalId) -> bool {
    let points_to_it = |global: &ir::Global| match global.kind {
        GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
            symbols::underlying_global(module, target) == Some(id)
        }
        GlobalKind::Variable(_) | GlobalKind::Function(_) => false,
    };
    let mut constants = (0..module.constants.id_bound()).map(|index| module.constants.get(ConstantId::new(index)));
    module.globals.iter().any(|(_, global)| points_to_it(global))
        || constants.any(|found| matches!(found.kind, ConstantKind::BlockAddress(_)) && found.operands == [id.into()])
}
