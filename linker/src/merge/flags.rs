//! Merging module flags, each as its behaviour says.

use bitweld_ir::ir::metadata::{FlagBehaviour, Metadata, MetadataKind, ModuleFlag, NodeBuilder, NodeKind};
use bitweld_ir::ir::{Module, StringId, TypeId};
use bitweld_ir::{Error, Escaped};
use hashbrown::{HashMap, HashSet};

use super::{InputId, Merger};

struct Merged {
    flag: ModuleFlag,
    /// The input that gave it its value.
    origin: InputId,
    /// The node that it came as, as long as it is unchanged.
    node: Option<Metadata>,
    /// The elements of its value, once something was appended to them.
    appended: Option<(Vec<Metadata>, HashSet<Metadata>)>,
}

/// The result's flags.
#[derive(Default)]
pub(super) struct Flags {
    all: Vec<Merged>,
    /// Where each key is, among all but the requirements.
    positions: HashMap<StringId, usize>,
    /// The values of the requirements.
    requirements: HashSet<Metadata>,
    /// Where the flags that take the minimum are, as long as that is not zero for want of a value.
    minimums: Vec<usize>,
}

impl Flags {
    /// Writes the flags into the module, and returns an error for each requirement that they do not meet.
    pub fn finish(&self, module: &mut Module, input_names: &[String]) -> Vec<Error> {
        let distinct = |operands: &[Metadata]| {
            let mut node = NodeBuilder::tuple(operands);
            node.distinct = true;
            Metadata::from(module.nodes.add(node.node()))
        };
        let to_node = |merged: &Merged| match &merged.appended {
            // LLVM makes a list that it appends to distinct, along with its flag.
            Some((elements, _)) => {
                let behaviour = module.integer(TypeId::I32, merged.flag.behaviour.code() as i64);
                distinct(&[Metadata::constant(behaviour), merged.flag.key.into(), distinct(elements)])
            }
            None => merged.node.unwrap_or_else(|| merged.flag.to_node(module)),
        };
        let nodes = self.all.iter().map(to_node).collect();
        let strings = &module.strings;
        if let Some(list) = module.named_metadata.iter_mut().find(|list| &strings[list.name] == ModuleFlag::LIST) {
            list.operands = nodes;
        }
        let unmet = |merged: &Merged| {
            let &[key, wanted] = elements(module, merged.flag.value) else { return None };
            let found = self.positions.get(&key.as_string()?).map(|&position| &self.all[position]);
            let actual = match found {
                Some(found) if found.flag.value == wanted => return None,
                Some(found) => {
                    format!("it is {} in {}", show(module, found.flag.value), input_names[found.origin.0 as usize])
                }
                None => "no input has it".to_owned(),
            };
            let (input, key, wanted) =
                (&input_names[merged.origin.0 as usize], show(module, key), show(module, wanted));
            Some(Error::new(format!("{input} requires module flag {key} to be {wanted}, but {actual}")))
        };
        self.all.iter().filter(|merged| merged.flag.behaviour == FlagBehaviour::Require).filter_map(unmet).collect()
    }
}

fn elements(module: &Module, list: Metadata) -> &[Metadata] {
    module.nodes.resolve_as(list, NodeKind::Tuple).map_or(&[], |node| node.operands())
}

/// A flag's value for a message. Lists within lists are left out.
fn show(module: &Module, value: Metadata) -> String {
    let show_scalar = |value: Metadata| match value.kind() {
        MetadataKind::Null => "null".to_owned(),
        MetadataKind::String(text) => format!("\"{}\"", module.strings.display(text)),
        MetadataKind::Constant(value) => match (module.as_i64(value), value.as_global()) {
            (Some(number), _) => number.to_string(),
            (_, Some(global)) => format!("@{}", Escaped(module.name_of(global))),
            _ => "a constant".to_owned(),
        },
        MetadataKind::Node(_) => "...".to_owned(),
    };
    match value.as_node() {
        Some(_) => format!(
            "{{{}}}",
            elements(module, value).iter().map(|&part| show_scalar(part)).collect::<Vec<_>>().join(", ")
        ),
        None => show_scalar(value),
    }
}

impl Merger {
    /// Merges an input's flags, given as nodes of the result.
    pub(super) fn merge_flags(&mut self, input: InputId, nodes: &[Metadata]) {
        let (is_first, mut shared_keys) = (self.flags.all.is_empty(), HashSet::new());
        for &node in nodes {
            let Some(flag) = ModuleFlag::from_node(&self.module, node) else {
                let error = Error::new("a module flag is not a behaviour, a key and a value");
                self.errors.push(error.in_file(&self.input_names[input.0 as usize]));
                continue;
            };
            let (next, flags) = (self.flags.all.len(), &mut self.flags);
            let is_new = match flag.behaviour {
                FlagBehaviour::Require => flags.requirements.insert(flag.value),
                _ => *flags.positions.entry(flag.key).or_insert(next) == next,
            };
            let merged = Merged { flag, origin: input, node: Some(node), appended: None };
            if is_new {
                flags.minimums.extend((flag.behaviour == FlagBehaviour::Min).then_some(next));
                flags.all.push(merged);
            } else if flag.behaviour != FlagBehaviour::Require {
                shared_keys.insert(flag.key);
                self.merge_flag(merged);
            }
        }
        // An input with flags that lacks one that takes the minimum counts as having zero.
        let (module, Flags { all, minimums, .. }) = (&self.module, &mut self.flags);
        minimums.retain(|&position| {
            let merged = &mut all[position];
            let is_shared = is_first || shared_keys.contains(&merged.flag.key);
            if let Some(value) = merged.flag.value.as_constant()
                && !is_shared
                && merged.flag.behaviour == FlagBehaviour::Min
            {
                (merged.flag.value, merged.node) = (Metadata::constant(module.null(module.type_of(value))), None);
            }
            is_shared
        });
    }

    fn merge_flag(&mut self, new: Merged) {
        use FlagBehaviour::{Append, AppendUnique, Max, Min, Override, Warning};
        let (module, position) = (&self.module, self.flags.positions[&new.flag.key]);
        let old = &mut self.flags.all[position];
        let conflict = |what: &str, [first, second]: [String; 2]| {
            let key = module.strings.display(new.flag.key);
            let [old_input, new_input] = [old.origin, new.origin].map(|input| &self.input_names[input.0 as usize]);
            Error::new(format!(
                "module flag \"{key}\" has conflicting {what}: {first} in {old_input}, {second} in {new_input}"
            ))
        };
        let values = [old.flag.value, new.flag.value];
        let differs = (values[0] != values[1]).then_some(values);
        let value_conflict = || differs.map(|values| conflict("values", values.map(|value| show(module, value))));
        let behaviours = [old.flag.behaviour, new.flag.behaviour];
        match behaviours {
            [Override, Override] | [FlagBehaviour::Error, FlagBehaviour::Error] => self.errors.extend(value_conflict()),
            [Override, _] => {}
            [_, Override] => *old = new,
            [Warning, Warning] => {
                let warning = value_conflict();
                self.module.warnings.extend(warning);
            }
            [extreme @ (Min | Max), Warning]
            | [Warning, extreme @ (Min | Max)]
            | [extreme @ Min, Min]
            | [extreme @ Max, Max] => {
                let warning = behaviours.contains(&Warning).then(value_conflict).flatten();
                let [old_number, new_number] = values.map(|value| module.as_u64(value.as_constant()?));
                if if extreme == Min { new_number < old_number } else { new_number > old_number } {
                    (old.flag.value, old.origin) = (new.flag.value, new.origin);
                }
                self.flags.minimums.extend((behaviours == [Warning, Min]).then_some(position));
                (old.flag.behaviour, old.node) = (extreme, None);
                self.module.warnings.extend(warning);
            }
            [Append, Append] | [AppendUnique, AppendUnique] => {
                let first = elements(module, values[0]);
                let (all, seen) = old.appended.get_or_insert_with(|| (first.to_vec(), first.iter().copied().collect()));
                all.extend(
                    elements(module, values[1]).iter().filter(|&&part| behaviours[0] == Append || seen.insert(part)),
                );
            }
            _ => self.errors.push(conflict("behaviours", behaviours.map(|behaviour| behaviour.keyword().to_owned()))),
        }
    }
}
