//! Named metadata that LLVM gives a meaning to, above all the module flags.

use hashbrown::HashMap;

use super::context::{Context, Memo};
use super::report::{Report, Site};
use super::{Checked, attachments};
use crate::ir::StringId;
use crate::ir::metadata::{FlagBehaviour, Metadata, ModuleFlag, NodeKind};
use crate::{Error, Escaped, bail};

pub(super) fn check(context: &Context<'_>, report: &mut Report) {
    let module = context.module;
    for named in &module.named_metadata {
        let name = &module.strings[named.name];
        let operands = named.operands.iter().copied();
        let fail = |message: &str| Err(Error::new(format!("!{} {message}", Escaped(name))));
        match name {
            ModuleFlag::LIST => check_flags(context, &named.operands, report),
            b"llvm.ident" | b"llvm.commandline" => {
                for node in
                    operands.filter(|&node| !matches!(context.operands(node), [text] if text.as_string().is_some()))
                {
                    report.error(Site::Node(node), fail("must list nodes that hold one string each"));
                }
            }
            b"llvm.errno.tbaa" if named.operands.is_empty() => report.error(Site::Module, fail("cannot be empty")),
            b"llvm.errno.tbaa" => {
                let mut memo = Memo::default();
                for node in operands {
                    report.error(Site::Node(node), attachments::check_access_tag(context, node, &mut memo));
                }
            }
            b"llvm.dbg.cu" => {
                for node in operands.filter(|&node| module.nodes.resolve_as(node, NodeKind::CompileUnit).is_none()) {
                    report.debug_info(Site::Node(node), fail("can only list compile units"));
                }
            }
            _ if name.starts_with(b"llvm.dbg.") => report.debug_info(Site::Module, fail("is not known debug info")),
            _ => {}
        }
    }
}

fn check_flags(context: &Context<'_>, nodes: &[Metadata], report: &mut Report) {
    let module = context.module;
    let mut values = HashMap::new();
    for &node in nodes {
        report.error(Site::Node(node), check_flag(context, node, &mut values));
    }
    for &node in nodes {
        let requirement = ModuleFlag::from_node(module, node).filter(|flag| flag.behaviour == FlagBehaviour::Require);
        if let Some(&[key, value]) = requirement.map(|flag| context.operands(flag.value)) {
            report.error(Site::Node(node), check_requirement(context, key, value, &values));
        }
    }
    let [platform, version] = ["aarch64-elf-pauthabi-platform", "aarch64-elf-pauthabi-version"];
    let is_set = |key: &str| module.integer_flag(key.as_bytes()).is_some_and(|value| value != u64::MAX);
    if is_set(platform) != is_set(version) {
        let problem = format!("the module flags \"{platform}\" and \"{version}\" must be given together");
        report.error(Site::Module, Err(Error::new(problem)));
    }
}

fn check_flag(context: &Context<'_>, node: Metadata, values: &mut HashMap<StringId, Metadata>) -> Checked {
    let module = context.module;
    let Some(ModuleFlag { behaviour, key, value }) = ModuleFlag::from_node(module, node) else {
        bail!("a module flag must hold a behaviour from 1 to 8, a string as its key, and a value");
    };
    let name = module.strings.display(key);
    let integer = context.integer(value);
    let (fits, expected) = match behaviour {
        FlagBehaviour::Error | FlagBehaviour::Warning | FlagBehaviour::Override => (true, ""),
        FlagBehaviour::Max => (integer.is_some(), "an integer"),
        FlagBehaviour::Min => (integer.is_some_and(|it| module.as_i64(it) >= Some(0)), "an integer, zero or more"),
        FlagBehaviour::Append | FlagBehaviour::AppendUnique => (value.as_node().is_some(), "a node"),
        FlagBehaviour::Require => {
            (matches!(context.operands(value), [key, _] if key.as_string().is_some()), "a pair of a key and a value")
        }
    };
    ensure!(fits, "the module flag \"{name}\" has the behaviour {}, and so needs {expected}", behaviour.keyword());
    if behaviour != FlagBehaviour::Require {
        ensure!(values.try_insert(key, value).is_ok(), "the module flag \"{name}\" is given twice");
    }
    match &module.strings[key] {
        b"wchar_size" | b"SemanticInterposition" => {
            ensure!(integer.is_some(), "the module flag \"{name}\" needs an integer");
        }
        b"Linker Options" => {
            ensure!(
                module.named_metadata.iter().any(|named| &module.strings[named.name] == b"llvm.linker.options"),
                "the module flag \"{name}\" has been replaced by !llvm.linker.options"
            );
        }
        b"CG Profile" => {
            ensure!(
                context.operands(value).iter().all(|&edge| is_call_graph_edge(context, edge)),
                "each entry of the module flag \"{name}\" must hold two functions or nulls, and a count"
            );
        }
        _ => {}
    }
    Ok(())
}

fn is_call_graph_edge(context: &Context<'_>, edge: Metadata) -> bool {
    let is_end = |end: Metadata| {
        let target = end.as_constant().and_then(|value| context.global(context.module.strip_pointer_casts(value)));
        end.is_null() || target.is_some_and(|target| target.as_function().is_some())
    };
    let is_count = |count: Metadata| {
        count
            .as_constant()
            .is_some_and(|count| context.module.types.integer_bits(context.module.type_of(count)).is_some())
    };
    matches!(context.operands(edge), &[caller, callee, count] if is_end(caller) && is_end(callee) && is_count(count))
}

fn check_requirement(
    context: &Context<'_>,
    key: Metadata,
    required: Metadata,
    values: &HashMap<StringId, Metadata>,
) -> Checked {
    let Some(key) = key.as_string() else { return Ok(()) };
    let name = context.module.strings.display(key);
    let Some(&value) = values.get(&key) else { bail!("the module flag \"{name}\" is required, and is missing") };
    ensure!(value == required, "the module flag \"{name}\" is required to have another value");
    Ok(())
}
