//! Links LLVM modules.
