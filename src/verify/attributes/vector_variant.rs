//! Names in the vector function ABI: `_ZGV<isa><mask><lanes><parameters>_<scalar name>(<vector name>)`.

use crate::ir::{Module, TypeId, TypeKind};

/// Whether `name` is well formed, and describes a variant of a function of the type `ty`.
pub(super) fn fits(module: &Module, name: &[u8], ty: TypeId) -> bool {
    check(module, &mut Cursor(name), ty).is_some()
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn eat(&mut self, word: &str) -> bool {
        self.0.strip_prefix(word.as_bytes()).map(|rest| self.0 = rest).is_some()
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u32> {
        let digits = self.0.split_off(..self.0.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
        str::from_utf8(digits).ok()?.parse().ok()
    }
}

fn check(module: &Module, name: &mut Cursor<'_>, ty: TypeId) -> Option<()> {
    let require = |holds: bool| holds.then_some(());
    let (result, parameters, _) = module.types.signature(ty)?;
    require(name.eat("_ZGV"))?;
    let isa = if name.eat("_LLVM_") { None } else { Some(name.byte()?) };
    require(name.eat("M") || name.eat("N"))?;
    let is_scalable = name.eat("x");
    require(if is_scalable { matches!(isa, Some(b's' | b'r')) } else { name.number()? > 0 })?;

    let mut vectors = Vec::new();
    for &parameter in parameters {
        match name.byte()? {
            b'v' => vectors.push(parameter),
            b'u' => {}
            b'l' | b'R' | b'L' | b'U' if name.eat("s") => drop(name.number()?),
            b'l' | b'R' | b'L' | b'U' => {
                name.eat("n");
                name.number();
            }
            _ => return None,
        }
        if name.eat("a") {
            require(name.number()?.is_power_of_two())?;
        }
    }
    if is_scalable {
        // The number of lanes follows from the widest element, so there has to be one.
        match module.types.get(result) {
            _ if result == TypeId::VOID => {}
            fields if fields.kind == (TypeKind::Struct { packed: false }) => vectors.extend(fields.parts),
            _ => vectors.push(result),
        }
        let is_element = |&ty: &TypeId| {
            module.types.address_space(ty).is_some() || matches!(module.types.number_bits(ty), Some(8 | 16 | 32 | 64))
        };
        require(!vectors.is_empty() && vectors.iter().all(is_element))?;
    }
    require(!parameters.is_empty() && name.eat("_"))?;
    match name.0.iter().position(|&byte| byte == b'(') {
        Some(open) => require(open > 0 && name.0.len() > open + 2 && name.0.ends_with(b")")),
        None => require(!name.0.is_empty() && isa.is_some()),
    }
}
