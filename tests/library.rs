//! The documented API, as a program would use it.

use bitweld_ir::{ErrorKind, Format, GlobalKind, Linkage, LlvmVersion, Module, Operand, Place, Release, WriteOptions};

const SOURCE: &str = r#"
$twice = comdat any
@table = constant [2 x ptr] [ptr @twice, ptr null], section "tables"
@other = alias i32 (), ptr @main
define linkonce_odr hidden i32 @twice(i32 noundef %n) noinline "tune"="fast" comdat !dbg !3 {
  %sum = mul i32 %n, 2, !dbg !4
  br label %end
end:
  ret i32 %sum
}
define i32 @main() { %x = call i32 @twice(i32 21) ret i32 %x }
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "twice.c", directory: "/src")
!3 = distinct !DISubprogram(name: "twice", file: !2, line: 3, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 4, column: 9, scope: !3)
"#;

fn module() -> Module {
    Module::from_bytes("source.ll", SOURCE).unwrap()
}

fn text(module: Module) -> String {
    module.verify().unwrap();
    let mut text = Vec::new();
    module.write(&WriteOptions { format: Format::Text, ..WriteOptions::default() }, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn modules_can_be_shared_among_threads() {
    let module = module();
    let count = std::thread::scope(|scope| scope.spawn(|| module.globals().count()).join().unwrap());
    assert_eq!(std::thread::spawn(move || module.globals().count()).join().unwrap(), count);
}

#[test]
fn globals_show_their_parts() {
    let module = module();
    let table = module.find("table").unwrap();
    assert_eq!((table.kind(), table.section()), (GlobalKind::Variable, Some(&b"tables"[..])));
    assert_eq!(table.value_type().to_string(), "[2 x ptr]");
    let Some(Operand::Constant(entries)) = table.value() else { panic!("the table has an initializer") };
    assert!(matches!(entries.operands().next(), Some(Operand::Global(first)) if first.name() == b"twice"));
    assert!(matches!(module.find("other").unwrap().value(), Some(Operand::Global(target)) if target.name() == b"main"));
}

#[test]
fn functions_show_their_code_and_its_source() {
    let module = module();
    let twice = module.functions().next().unwrap();
    assert_eq!(twice.attributes().map(|found| found.to_string()).collect::<Vec<_>>(), ["noinline", r#""tune"="fast""#]);
    assert_eq!(twice.parameter_attributes(0).next().unwrap().name(), b"noundef");
    assert_eq!(twice.location().unwrap().to_string(), "twice.c:3");
    assert_eq!(twice.blocks().next().unwrap().successors().map(|block| block.position()).collect::<Vec<_>>(), [1]);
    let product = twice.instructions().next().unwrap();
    assert_eq!((product.opcode(), product.ty().integer_bits()), ("mul", Some(32)));
    assert_eq!(product.location().unwrap().to_string(), "twice.c:4:9");
    let operands: Vec<_> = product.operands().collect();
    assert!(matches!(operands[..], [Operand::Argument(0), Operand::Constant(two)] if two.as_i64() == Some(2)));
}

#[test]
fn edits_reach_the_output() {
    let mut module = module();
    let twice = module.find("twice").unwrap().id();
    module.rename(twice, "double").unwrap();
    module.set_linkage(twice, Linkage::Internal);
    module.remove_attribute(twice, "noinline").unwrap();
    module.add_attribute(twice, "cold").unwrap();
    module.set_string_attribute(twice, "tune", "small").unwrap();
    module.remove_definition(module.find("table").unwrap().id()).unwrap();
    module.add_constant("stamp", b"v1\0").unwrap();
    module.add_named_metadata("notes", &["a", "b"]).unwrap();
    let text = text(module);
    for line in [
        "$double = comdat any",
        "@table = external constant [2 x ptr]",
        r#"@stamp = constant [3 x i8] c"v1\00""#,
        "define internal i32 @double(i32 noundef %n) #0 comdat",
        "call i32 @double(i32 21)",
        r#"attributes #0 = { cold "tune"="small" }"#,
        r#"= !{!"a", !"b"}"#,
    ] {
        assert!(text.contains(line), "{line} is not in\n{text}");
    }
}

#[test]
fn an_edit_that_fails_changes_nothing() {
    let mut edited = module();
    let [table, main] = ["table", "main"].map(|name| edited.find(name).unwrap().id());
    let results = [
        edited.rename(table, "main"),
        edited.rename(table, "llvm.used"),
        edited.add_attribute(table, "cold"),
        edited.add_attribute(main, "nonnull"),
        edited.remove_definition(main),
        edited.add_constant("twice", b"").map(drop),
    ];
    assert!(results.iter().all(Result::is_err), "{results:?}");
    assert_eq!(text(edited), text(module()));
}

#[test]
fn errors_have_kinds_and_places() {
    let error = Module::from_bytes("bad.ll", "\n@x = global i32 true").unwrap_err();
    assert_eq!((error.kind(), error.file()), (ErrorKind::Malformed, Some("bad.ll")));
    assert!(matches!(error.place(), Some(Place::Text { line: 2, column: 17, .. })));
    assert_eq!(Module::open("/no/such.bc").unwrap_err().kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));

    let mut invalid = module();
    invalid.set_linkage(invalid.find("main").unwrap().id(), Linkage::Common);
    assert_eq!(invalid.verify().unwrap_err()[0].kind(), ErrorKind::Invalid);

    let too_new = Module::from_bytes("new.ll", "@x = global bfloat 0.0").unwrap();
    let for_seven = WriteOptions { release: Release::Exactly(LlvmVersion(7)), ..WriteOptions::default() };
    assert_eq!(too_new.write(&for_seven, Vec::new()).unwrap_err().kind(), ErrorKind::NeedsRelease(LlvmVersion(11)));
}
