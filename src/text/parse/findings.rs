//! What the threads that parse a text have to report. Everything has its position, and is settled by that alone.

use hashbrown::HashMap;

use super::old_debug_info::OldDebugInfo;
use super::use_lists::UseListOrder;
use crate::ir::{StringId, TypeId};
use crate::{Error, Place};

pub(super) type Parsed<T = ()> = Result<T, Failure>;

/// An error whose line has not been counted yet, since only the first of them is shown.
#[derive(Clone, Debug)]
pub(super) struct Failure(Box<(usize, String)>);

impl Failure {
    #[cold]
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Failure(Box::new((offset, message.into())))
    }

    pub fn offset(&self) -> usize {
        self.0.0
    }

    pub fn into_error(self, source: &[u8]) -> Error {
        let (offset, message) = *self.0;
        Error::new(message).at(Place::in_text(source, offset))
    }
}

/// A use of a global that the text does not define.
#[derive(Clone, Copy, Debug)]
pub(super) struct UndefinedUse {
    /// The position of the name.
    pub offset: usize,
    pub ty: TypeId,
    /// The type of the function, if the use is as a callee.
    pub function_type: Option<TypeId>,
}

#[derive(Default)]
pub(super) struct Findings {
    /// The first error in the text.
    pub failure: Option<Failure>,
    /// The first use of a type, a comdat or a node that is not defined. Any other error goes before it, since that may
    /// be what hides the definition.
    pub undefined: Option<usize>,
    pub undefined_globals: Vec<UndefinedUse>,
    /// Where each custom kind of attachment first occurs.
    pub attachment_kinds: HashMap<StringId, usize>,
    pub use_list_orders: Vec<UseListOrder>,
    pub old_debug_info: OldDebugInfo,
}

impl Findings {
    pub fn fail(&mut self, failure: Failure) {
        if self.failure.as_ref().is_none_or(|first| failure.0 < first.0) {
            self.failure = Some(failure);
        }
    }

    /// Forgets what would be found twice when nodes and globals are parsed again.
    pub fn forget_contents(&mut self) {
        self.use_list_orders.clear();
        self.old_debug_info = OldDebugInfo::default();
    }

    pub fn note_undefined(&mut self, offset: usize) {
        self.undefined = Some(self.undefined.map_or(offset, |first| first.min(offset)));
    }
}
