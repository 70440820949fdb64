//! The properties of types that take a walk through their parts to find.

use crate::ir::{DataLayout, Module, Type, TypeId, TypeKind};

bitflags::bitflags! {
    /// What is so of a type. All but the first two are inherited from its members.
    #[derive(Clone, Copy)]
    pub(super) struct Traits: u8 {
        const SIZED = 1;
        /// A `token`, or a target type that is as opaque as one.
        const TOKEN_LIKE = 1 << 1;
        const SCALABLE = 1 << 2;
        /// A target type that a global cannot hold.
        const NOT_GLOBAL = 1 << 3;
        /// A target type that the stack cannot hold.
        const NOT_LOCAL = 1 << 4;
        /// A vector whose natural alignment is more than the greatest there is.
        const OVERALIGNED = 1 << 5;
    }
}

/// The traits of every type.
pub(super) struct TypeFacts(Vec<Option<Traits>>);

impl TypeFacts {
    pub fn new(module: &Module, layout: &DataLayout) -> Self {
        let mut facts = TypeFacts(vec![None; module.types.id_bound()]);
        for index in 0..facts.0.len() {
            facts.fill(module, layout, TypeId::new(index));
        }
        facts
    }

    /// Whether a type that the module had before the checks began has any of these traits.
    #[inline]
    pub fn has(&self, ty: TypeId, traits: Traits) -> bool {
        self.0.get(ty.index()).copied().flatten().is_some_and(|found| found.intersects(traits))
    }

    fn fill(&mut self, module: &Module, layout: &DataLayout, ty: TypeId) -> Traits {
        if let Some(known) = self.0[ty.index()] {
            return known;
        }
        let Type { kind, parts } = module.types.get(ty);
        let size = layout.layout_of(module, ty);
        let mut traits = match kind {
            TypeKind::Token => Traits::TOKEN_LIKE,
            TypeKind::Target { name, .. } => target_traits(&module.strings[name]),
            TypeKind::Vector { .. } if size.is_some_and(|size| size.store_size() > 1 << 32) => Traits::OVERALIGNED,
            _ if module.types.is_aggregate(ty) => {
                let of_members: Traits = parts.iter().map(|&part| self.fill(module, layout, part)).collect();
                of_members - Traits::SIZED - Traits::TOKEN_LIKE
            }
            _ => Traits::empty(),
        };
        if let Some(size) = size {
            traits |= if size.scalable { Traits::SIZED | Traits::SCALABLE } else { Traits::SIZED };
        }
        self.0[ty.index()] = Some(traits);
        traits
    }
}

fn target_traits(name: &[u8]) -> Traits {
    match name {
        b"spirv.IntegralConstant" | b"spirv.Literal" => Traits::NOT_GLOBAL | Traits::NOT_LOCAL,
        b"spirv.Padding" | b"dx.Padding" | b"amdgcn.named.barrier" => Traits::NOT_LOCAL,
        b"aarch64.svcount" | b"riscv.vector.tuple" | b"llvm.test.vectorelement" => Traits::NOT_GLOBAL,
        _ if name.starts_with(b"spirv.") => Traits::empty(),
        _ if name.starts_with(b"dx.") => Traits::TOKEN_LIKE,
        _ => Traits::NOT_GLOBAL | Traits::NOT_LOCAL,
    }
}
