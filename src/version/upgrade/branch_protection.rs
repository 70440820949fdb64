//! ARM's branch protection, which module flags used to request for all functions and now each function requests.
//!
//! A flag of 1 is such a request. One of 2 says that the functions have their attributes.

use super::attributes::FunctionStrings;
use super::module_flags;
use crate::ir::metadata::FlagBehaviour;
use crate::ir::{Arch, Module, TypeId};

/// The features that have a flag and a valueless attribute of the same name.
const FEATURES: [&str; 3] = ["branch-target-enforcement", "branch-protection-pauth-lr", "guarded-control-stack"];
const SIGN: &str = "sign-return-address";
const SIGN_ALL: &str = "sign-return-address-all";
const SIGN_WITH_B_KEY: &str = "sign-return-address-with-bkey";
const SIGNING_KEY: &str = "sign-return-address-key";

const REQUESTED: u8 = 1;
const APPLIED: u8 = 2;

pub(super) fn upgrade(module: &mut Module) {
    let has_flag = |key: &str, value: u8| module.integer_flag(key.as_bytes()) == Some(value.into());
    let keys = FEATURES.into_iter().chain([SIGN, SIGN_ALL, SIGN_WITH_B_KEY]);
    if !matches!(module.triple().arch(), Arch::Arm | Arch::AArch64) || keys.clone().any(|key| has_flag(key, APPLIED)) {
        return;
    }
    let signs = has_flag(SIGN, REQUESTED);
    let requested: Vec<_> = keys.filter(|key| has_flag(key, REQUESTED) && (signs || FEATURES.contains(key))).collect();

    FunctionStrings::edit_all(module, |global, strings| {
        if global.is_declaration() {
            return;
        }
        if signs {
            strings.set_default(SIGN, if requested.contains(&SIGN_ALL) { "all" } else { "non-leaf" });
            strings.set_default(SIGNING_KEY, if requested.contains(&SIGN_WITH_B_KEY) { "b_key" } else { "a_key" });
        } else if strings.get(SIGN) == Some(b"none") {
            strings.remove(SIGN);
            strings.remove(SIGNING_KEY);
        }
        for feature in FEATURES {
            match strings.get(feature) {
                Some(b"false") => drop(strings.remove(feature)),
                Some(b"true") => strings.set(feature, b""),
                None if requested.contains(&feature) => strings.set(feature, b""),
                _ => {}
            }
        }
    });
    module_flags::update(module, |module, flag| match &module.strings[flag.key] {
        key if requested.iter().any(|name| name.as_bytes() == key) => {
            module_flags::integer_flag(module, FlagBehaviour::Min, key, TypeId::I32, APPLIED)
        }
        _ => flag,
    });
}
