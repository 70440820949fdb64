//! The debug info in a function: its locations and its debug records.

use super::fields::TYPES;
use super::graph::Classes;
use super::nodes;
use crate::ir::metadata::schema::{label, local_variable, location, subprogram};
use crate::ir::metadata::{AttachmentKind, FixedKind, Location, Metadata, Node, NodeKind, dwarf};
use crate::ir::{
    AttributeKind, DebugRecord, DebugRecordKind, Instruction, InstructionId, MetadataOperand, Op, Value, ValueKind,
};
use crate::verify::Checked;
use crate::verify::body::Checker;
use crate::verify::report::{Assignment, Report, Site};
use crate::{Result, bail};

/// The variable of each of the function's own arguments, by its number less one.
#[derive(Default)]
pub(in crate::verify) struct Scratch(Vec<Metadata>);

pub(in crate::verify) fn check_body(checker: &Checker<'_>, scratch: &mut Scratch, report: &mut Report) {
    let (body, graph) = (checker.body, &checker.context.graph);
    let subprogram = checker.global.attachment(FixedKind::Dbg).filter(|&node| graph.is(node, Classes::LOCAL_SCOPE));
    if subprogram.is_some() || !body.locations.is_empty() {
        // A run of instructions mostly shares its scope, and a problem with that is reported once.
        let mut previous = None;
        for (id, instruction) in checker.instructions() {
            let Some(location) = body.location(instruction) else {
                if subprogram.is_some() && matches!(instruction.op, Op::Call(_)) {
                    report.debug_info(checker.site(id), check_call_without_location(checker, instruction));
                }
                continue;
            };
            let scopes = Some((location.scope, location.inlined_at, location.atom_group == 0));
            if std::mem::replace(&mut previous, scopes) != scopes {
                report.debug_info(checker.site(id), check_location(checker, location, subprogram));
            }
        }
    }
    for &(id, attachment) in &body.attachments {
        let checked = match attachment.kind {
            AttachmentKind::Fixed(FixedKind::Dbg) => check_attached_location(checker, attachment.node, subprogram),
            AttachmentKind::Fixed(FixedKind::Loop) => check_loop_locations(checker, attachment.node, subprogram),
            AttachmentKind::Fixed(FixedKind::DiAssignId) => {
                report.assignments.push(Assignment {
                    id: attachment.node,
                    function: checker.id,
                    instruction: id,
                    is_record: false,
                });
                check_assignment(checker, id)
            }
            _ => continue,
        };
        report.debug_info(checker.site(id), checked);
    }
    scratch.0.clear();
    for (index, record) in body.debug_records.iter().enumerate() {
        if record.kind == DebugRecordKind::Assign {
            report.assignments.push(Assignment {
                id: record.assign_id,
                function: checker.id,
                instruction: record.before,
                is_record: true,
            });
        }
        let arguments = Some(&mut *scratch).filter(|_| subprogram.is_some());
        report.debug_info(Site::Record(checker.id, record.before, index), check_record(checker, record, arguments));
    }
}

/// Checks the location of an instruction, in a function that has this `subprogram`.
#[inline]
fn check_location(checker: &Checker<'_>, location: &Location, subprogram: Option<Metadata>) -> Checked {
    let graph = &checker.context.graph;
    check_location_operands(checker, location.scope, location.inlined_at)?;
    let outermost = if location.inlined_at.is_null() { location.scope } else { location.inlined_at };
    ensure!(
        subprogram.is_none_or(|subprogram| graph.subprogram_of(outermost) == subprogram),
        "the !dbg location is not within this function's subprogram"
    );
    if location.atom_group != 0 {
        let owner = checker.module.nodes.resolve(graph.subprogram_of(location.scope));
        ensure!(
            owner.is_some_and(|owner| owner.integer(subprogram::KEY_INSTRUCTIONS) != 0),
            "a location with an atomGroup: needs keyInstructions: in its subprogram"
        );
    }
    Ok(())
}

#[inline]
fn check_location_operands(checker: &Checker<'_>, scope: Metadata, inlined_at: Metadata) -> Checked {
    let graph = &checker.context.graph;
    ensure!(
        graph.is(scope, Classes::BLOCK.or(Classes::DEFINITION)),
        "the scope of the !dbg location must be the definition of a subprogram, or a lexical block"
    );
    ensure!(
        graph.is(inlined_at, Classes::LOCATION.or(Classes::NULL)),
        "the inlinedAt: of the !dbg location must be a DILocation"
    );
    Ok(())
}

/// Checks a `!dbg` that is kept as a node.
fn check_attached_location(checker: &Checker<'_>, node: Metadata, subprogram: Option<Metadata>) -> Checked {
    let Some(location) = checker.module.nodes.resolve(node).and_then(Location::from_node) else {
        bail!("the !dbg of an instruction must be a DILocation");
    };
    check_location(checker, &location, subprogram)
}

fn check_loop_locations(checker: &Checker<'_>, node: Metadata, subprogram: Option<Metadata>) -> Checked {
    let graph = &checker.context.graph;
    for &operand in checker.context.operands(node).iter().skip(1).filter(|&&it| graph.is(it, Classes::LOCATION)) {
        ensure!(
            subprogram.is_none_or(|subprogram| graph.subprogram_of(operand) == subprogram),
            "a location in !llvm.loop is not within this function's subprogram"
        );
    }
    Ok(())
}

/// Checks that the call cannot be inlined, since the callee's locations would need its own.
fn check_call_without_location(checker: &Checker<'_>, instruction: &Instruction) -> Checked {
    let (context, Op::Call(call)) = (checker.context, instruction.op) else { return Ok(()) };
    let callee = context.global(checker.body.operands(instruction)[0]);
    ensure!(
        !callee.is_some_and(|callee| {
            callee.value_type == call.function_type
                && !callee.is_declaration()
                && !context.is_interposable(callee)
                && callee.attachment(FixedKind::Dbg).is_some()
        }),
        "a call between two functions with debug info needs a !dbg location, since it may be inlined"
    );
    Ok(())
}

fn check_assignment(checker: &Checker<'_>, id: InstructionId) -> Checked {
    ensure!(
        matches!(checker.body[id].op, Op::Alloca { .. } | Op::Store(_))
            || checker.call_site(id).is_some_and(|site| site.intrinsic.is_some()),
        "!DIAssignID can only be attached to an alloca, a store or a call of an intrinsic"
    );
    Ok(())
}

#[inline]
fn check_record(checker: &Checker<'_>, record: &DebugRecord, arguments: Option<&mut Scratch>) -> Checked {
    let (context, graph) = (checker.context, &checker.context.graph);
    ensure!(checker.body[record.before].op != Op::Phi, "a debug record cannot come before a phi");
    let Some(value) = record.value else { return check_label(checker, record) };
    let subject = resolve(checker, record.variable, NodeKind::LocalVariable)?;
    let place = resolve(checker, record.location, NodeKind::Location)?;
    let scopes = [subject.operand(local_variable::SCOPE), place.operand(location::SCOPE)];
    check_location_operands(checker, scopes[1], place.operand(location::INLINED_AT))?;
    check_same_subprogram(checker, scopes)?;
    let expression = resolve(checker, record.expression, NodeKind::Expression)?;
    let ty = subject.operand(local_variable::TYPE);
    ensure!(graph.is(ty, TYPES.or(Classes::NULL)), "the type: of the variable must be a type");
    check_value(checker, record, value, expression)?;
    if let Some(address) = record.address {
        resolve(checker, record.assign_id, NodeKind::AssignId)?;
        resolve(checker, record.address_expression, NodeKind::Expression)?;
        ensure!(
            !matches!(described(checker, address)?, Described::List),
            "the address of an assignment cannot be a DIArgList"
        );
    }
    if subject.integer(local_variable::FLAGS) & dwarf::DIFlagArtificial == 0 {
        nodes::check_fragment(context, ty, expression)?;
    }
    let number = subject.integer(local_variable::ARG) as u16 as usize;
    if let Some(Scratch(variables)) = arguments.filter(|_| number > 0 && place.operand(location::INLINED_AT).is_null())
    {
        variables.resize(variables.len().max(number), Metadata::NULL);
        let earlier = std::mem::replace(&mut variables[number - 1], record.variable);
        ensure!(earlier.is_null() || earlier == record.variable, "two variables claim to be argument {number}");
    }
    Ok(())
}

fn check_label(checker: &Checker<'_>, record: &DebugRecord) -> Checked {
    ensure!(record.is_complete(), "#dbg_label needs a label and a location");
    let scope = resolve(checker, record.variable, NodeKind::Label)?.operand(label::SCOPE);
    // LLVM takes any other node for the location or the scope of a label.
    match resolve(checker, record.location, NodeKind::Location) {
        Ok(place) if checker.context.graph.is(scope, Classes::LOCAL_SCOPE) => {
            check_same_subprogram(checker, [scope, place.operand(location::SCOPE)])
        }
        _ => Ok(()),
    }
}

/// Checks the scopes of what a record describes, and of its location.
#[inline]
fn check_same_subprogram(checker: &Checker<'_>, scopes: [Metadata; 2]) -> Checked {
    if scopes[0] != scopes[1] {
        let owners = scopes.map(|scope| checker.context.graph.subprogram_of(scope));
        ensure!(
            owners[0] == owners[1] || owners.contains(&Metadata::NULL),
            "the location of a debug record must be in the subprogram of what it describes"
        );
    }
    Ok(())
}

#[inline]
fn resolve<'a>(checker: &Checker<'a>, metadata: Metadata, kind: NodeKind) -> Result<Node<'a>> {
    match checker.module.nodes.resolve_as(metadata, kind) {
        Some(node) => Ok(node),
        None => bail!("the debug record has something else where a {} belongs", kind.keyword()),
    }
}

/// What a debug record says a variable is.
enum Described {
    Value(Value),
    List,
    Nothing,
}

#[inline]
fn described(checker: &Checker<'_>, operand: Value) -> Result<Described> {
    let ValueKind::Metadata(entry) = operand.kind() else { return Ok(Described::Value(operand)) };
    Ok(match checker.body.metadata_operands[entry as usize] {
        MetadataOperand::Local(value) => Described::Value(value),
        MetadataOperand::ArgList(_) => Described::List,
        MetadataOperand::Metadata(metadata) => match (metadata.as_constant(), checker.module.nodes.resolve(metadata)) {
            (Some(value), _) => Described::Value(value),
            (_, Some(node)) if node.operands().is_empty() && node.kind != NodeKind::AssignId => Described::Nothing,
            _ => bail!("a debug record must describe a value, a DIArgList, or !{{}} for nothing"),
        },
    })
}

#[inline]
fn check_value(checker: &Checker<'_>, record: &DebugRecord, operand: Value, expression: Node<'_>) -> Checked {
    let value = if let Described::Value(value) = described(checker, operand)? { Some(value) } else { None };
    if let Some(address) = value.filter(|_| record.kind == DebugRecordKind::Declare) {
        let (types, ty) = (&checker.module.types, checker.type_of(address));
        ensure!(
            types.address_space(ty).or(types.integer_bits(ty)).is_some(),
            "#dbg_declare needs a pointer or an integer"
        );
    }
    let mut codes =
        expression.operations().map(|operation| operation.code).skip_while(|&code| code == dwarf::DW_OP_LLVM_arg);
    if codes.next() == Some(dwarf::DW_OP_LLVM_entry_value) && expression.is_valid_expression() {
        ensure!(
            value.is_some_and(
                |it| checker.module.is_undefined(it) || checker.is_argument_with(it, AttributeKind::SwiftAsync)
            ),
            "before code generation, DW_OP_LLVM_entry_value is only for swiftasync arguments"
        );
    }
    Ok(())
}
