//! The links between debug-info nodes that later releases turned round or replaced, redone once all nodes are there.

use hashbrown::{HashMap, HashSet};

use crate::ir::Module;
use crate::ir::metadata::schema::{
    compile_unit, composite_type, global_variable_expression, subprogram, subroutine_type, template_value_parameter,
};
use crate::ir::metadata::{Attachment, Field, FixedKind, Metadata, NodeBuilder, NodeKind, Syntax, dwarf};

/// What old records held that today's nodes have no field for. Nodes and operands are numbers plus one.
#[derive(Default)]
pub(crate) struct OldLinks {
    /// Until LLVM 3.9 a type with an identifier was referred to by that string.
    pub identified_types: Vec<usize>,
    /// Until LLVM 3.9 a unit listed its subprograms.
    pub unit_subprograms: Vec<(usize, u64)>,
    /// Until LLVM 3.8 a subprogram named its function.
    pub subprogram_functions: Vec<(usize, u64)>,
    /// Until LLVM 4 a global variable named its global, or its constant value.
    pub variable_values: Vec<(usize, u64)>,
    /// Whether a unit may list variables with no expression even if none has a value.
    pub has_bare_variables: bool,
    /// Whether there was an expression from before LLVM 5.
    pub has_old_expressions: bool,
}

impl OldLinks {
    /// Whether the nodes are right as they were stored.
    pub fn needs_no_links(&self) -> bool {
        self.identified_types.is_empty()
            && self.unit_subprograms.is_empty()
            && self.subprogram_functions.is_empty()
            && self.variable_values.is_empty()
    }
}

/// Brings the module-level nodes, which `table` numbers, into today's form.
pub(crate) fn upgrade(module: &mut Module, table: &[Metadata], old: &OldLinks) {
    let at = |reference: u64| table.get(reference as usize).copied().unwrap_or_default();
    if !old.identified_types.is_empty() {
        resolve_type_identifiers(module, table, &old.identified_types);
    }
    let mut lists = HashSet::new();
    for &(unit, list) in old.unit_subprograms.iter().filter(|(_, list)| lists.insert(*list)) {
        for &member in operands(module, at(list)) {
            set_field(module, member, subprogram::UNIT, table[unit]);
        }
    }
    for &(subprogram, function) in &old.subprogram_functions {
        let function = at(function).as_constant().and_then(|value| value.as_global());
        if let Some(function) = function.map(|id| &mut module.globals[id])
            && function.as_function().is_some()
            && !function.is_declaration()
        {
            function.attachments = vec![Attachment { kind: FixedKind::Dbg.into(), node: table[subprogram] }];
        }
    }
    for &(variable, value) in &old.variable_values {
        link_variable(module, table[variable], at(value));
    }
    let mut units = module.named_metadata_operands(b"llvm.dbg.cu").to_vec();
    let mut seen = HashSet::new();
    units.retain(|&unit| seen.insert(unit));
    if old.has_bare_variables || !old.variable_values.is_empty() {
        wrap_variables(module, &units);
    }
    units.iter().for_each(|&unit| move_local_imports(module, unit));
}

fn operands(module: &Module, tuple: Metadata) -> &[Metadata] {
    module.nodes.resolve_as(tuple, NodeKind::Tuple).map_or(&[], |node| node.operands())
}

fn field(module: &Module, node: Metadata, field: &Field) -> Metadata {
    module.nodes.resolve(node).map_or(Metadata::NULL, |node| node.operand(field))
}

/// Changes a node in place, if it is of this kind.
fn edit(module: &Module, node: Metadata, kind: NodeKind, change: impl FnOnce(&mut NodeBuilder)) {
    if let (Some(id), Some(found)) = (node.as_node(), module.nodes.resolve_as(node, kind)) {
        let mut builder = found.to_builder();
        change(&mut builder);
        if builder.node() != found {
            module.nodes.writer().set(id, builder.node());
        }
    }
}

fn set_field(module: &Module, node: Metadata, field: &Field, value: Metadata) {
    edit(module, node, field.kind, |builder| builder.set_operand(field, value));
}

fn resolve_type_identifiers(module: &Module, table: &[Metadata], identified: &[usize]) {
    let is_declaration = |ty: &Metadata| {
        module.nodes.resolve(*ty).is_some_and(|ty| ty.integer(composite_type::FLAGS) & dwarf::DIFlagFwdDecl != 0)
    };
    let all = || identified.iter().map(|&reference| table[reference]);
    let mut types = HashMap::new();
    for ty in all().filter(|ty| !is_declaration(ty)).chain(all().filter(is_declaration)) {
        types.entry(field(module, ty, composite_type::IDENTIFIER)).or_insert(ty);
    }
    let resolve = |operand: Metadata| types.get(&operand).copied().unwrap_or(operand);
    let mut signatures = HashMap::new();
    for (&node, found) in table.iter().filter_map(|node| Some((node, module.nodes.resolve(*node)?))) {
        edit(module, node, found.kind, |builder| {
            let is_value = |field: &Field| field.name == template_value_parameter::VALUE.name;
            let fields = found.kind.schema().fields.iter();
            for field in fields.filter(|field| matches!(field.syntax, Syntax::Metadata) && !is_value(field)) {
                builder.set_operand(field, resolve(found.operand(field)));
            }
            let signature = found.operand(subroutine_type::TYPES);
            if module.nodes.resolve_as(signature, NodeKind::Tuple).is_some_and(|tuple| !tuple.distinct) {
                let resolved = || operands(module, signature).iter().copied().map(resolve).collect::<Vec<_>>();
                let resolved = *signatures.entry(signature).or_insert_with(|| module.nodes.tuple(&resolved()));
                builder.set_operand(subroutine_type::TYPES, resolved);
            }
        });
    }
}

fn variable_expression(module: &Module, variable: Metadata, expression: Option<Metadata>) -> NodeBuilder {
    let mut node = NodeBuilder::new(NodeKind::GlobalVariableExpression);
    node.distinct = true;
    node.set_operand(global_variable_expression::VAR, variable);
    let empty = || module.nodes.add(NodeBuilder::expression([]).node()).into();
    node.set_operand(global_variable_expression::EXPR, expression.unwrap_or_else(empty));
    node
}

/// Attaches `variable` to the global that it named, or else makes it the pair of itself and its value.
fn link_variable(module: &mut Module, variable: Metadata, value: Metadata) {
    let expression = match value.as_constant() {
        None => Some(value).filter(|value| !value.is_null()),
        Some(constant) => {
            if let Some(id) = constant.as_global().filter(|&id| module.globals[id].as_variable().is_some()) {
                let node = module.nodes.add(variable_expression(module, variable, None).node()).into();
                module.globals[id].attachments.push(Attachment { kind: FixedKind::Dbg.into(), node });
            }
            module.as_u64(constant).map(|number| {
                let elements = [dwarf::DW_OP_constu, number, dwarf::DW_OP_stack_value];
                module.nodes.add(NodeBuilder::expression(elements).node()).into()
            })
        }
    };
    if let (Some(id), Some(_)) = (variable.as_node(), expression) {
        let moved = module.nodes.add(module.nodes.get(id)).into();
        module.nodes.writer().set(id, variable_expression(module, moved, expression).node());
    }
}

/// Pairs each bare variable of a unit or on a global with an empty expression.
fn wrap_variables(module: &mut Module, units: &[Metadata]) {
    let wrap = |module: &Module, node: &mut Metadata| {
        if module.nodes.resolve_as(*node, NodeKind::GlobalVariable).is_some() {
            *node = module.nodes.add(variable_expression(module, *node, None).node()).into();
        }
    };
    for &unit in units {
        let list = field(module, unit, compile_unit::GLOBALS);
        edit(module, list, NodeKind::Tuple, |list| list.operands_mut().iter_mut().for_each(|node| wrap(module, node)));
    }
    for id in module.globals.order.clone() {
        let mut attachments = std::mem::take(&mut module.globals[id].attachments);
        let locations = attachments.iter_mut().filter(|attachment| attachment.kind == FixedKind::Dbg.into());
        locations.for_each(|attachment| wrap(module, &mut attachment.node));
        module.globals[id].attachments = attachments;
    }
}

/// Until LLVM 17 a unit also listed the imports within its functions, which their subprograms now retain.
fn move_local_imports(module: &Module, unit: Metadata) {
    let scope = |node| module.nodes.resolve(node).map_or(Metadata::NULL, |node| node.scope());
    let kind = |node| module.nodes.resolve(node).map(|node| node.kind);
    let is_block = |node| matches!(kind(node), Some(NodeKind::LexicalBlock | NodeKind::LexicalBlockFile));
    let is_local = |&import: &Metadata| is_block(scope(import)) || kind(scope(import)) == Some(NodeKind::Subprogram);
    let imports = operands(module, field(module, unit, compile_unit::IMPORTS));
    if !imports.iter().any(is_local) {
        return;
    }
    let (mut enclosing, mut seen) = (HashMap::new(), HashSet::new());
    let mut retained = HashMap::<_, Vec<_>>::new();
    for &import in imports.iter().filter(|import| is_local(import) && seen.insert(**import)) {
        // A block on the path is marked at once, so that a cycle ends the walk too.
        let (mut path, mut outer) = (Vec::new(), scope(import));
        while is_block(outer) && !enclosing.contains_key(&outer) {
            enclosing.insert(outer, Metadata::NULL);
            path.push(outer);
            outer = scope(outer);
        }
        let owner = enclosing.get(&outer).copied().unwrap_or(outer);
        enclosing.extend(path.into_iter().map(|block| (block, owner)));
        retained.entry(owner).or_default().push(import);
    }
    for (owner, imports) in retained {
        let nodes = [operands(module, field(module, owner, subprogram::RETAINED_NODES)), &imports].concat();
        set_field(module, owner, subprogram::RETAINED_NODES, module.nodes.tuple(&nodes));
    }
    let kept: Vec<_> = imports.iter().copied().filter(|import| !is_local(import)).collect();
    set_field(module, unit, compile_unit::IMPORTS, module.nodes.tuple(&kept));
}
