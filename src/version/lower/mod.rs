pub type Dropped = std::collections::BTreeMap<String, usize>;
pub fn lower(_: &mut crate::ir::Module, _: crate::ir::LlvmVersion) -> crate::Result<Dropped> {
    crate::bail!("writing for another LLVM is not supported yet")
}
