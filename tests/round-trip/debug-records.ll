; Debug records, and the numbering of locations: equal ones share a number, also across functions and with nodes.
source_filename = "<stdin>"

; Function Attrs: nocallback nounwind
declare void @llvm.write_register.i32(metadata, i32) #0

define void @f(i32 %x) !dbg !3 {
  %slot = alloca i32, align 4, !DIAssignID !6
    #dbg_assign(i1 poison, !7, !DIExpression(), !6, ptr %slot, !DIExpression(DW_OP_plus_uconst, 4), !9)
    #dbg_declare(ptr %slot, !7, !DIExpression(DW_OP_deref), !9)
    #dbg_declare_value(i32 %x, !7, !DIExpression(), !10)
  store i32 %x, ptr %slot, align 4, !dbg !9
    #dbg_value(!DIArgList(i32 %x, i32 7), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value), !9)
    #dbg_value(!11, !7, !DIExpression(DW_OP_LLVM_extract_bits_zext, 0, 8, DW_OP_LLVM_fragment, 0, 8), !9)
    #dbg_label(!12, !9)
  call void @llvm.write_register.i32(metadata !13, i32 0), !dbg !14
  br label %loop, !dbg !17

loop:                                             ; preds = %loop, %0
  br label %loop, !dbg !9, !llvm.loop !18
}

define void @shares.1() {
  ret void, !dbg !19
}

define void @shares.2() {
  fence acquire, !dbg !20
  ret void, !dbg !19
}

attributes #0 = { nocallback nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", scope: null, type: !4, spFlags: DISPFlagDefinition, unit: !0, keyInstructions: true)
!4 = !DISubroutineType(types: !5)
!5 = !{null}
!6 = distinct !DIAssignID()
!7 = !DILocalVariable(name: "x", arg: 1, scope: !3, type: !8)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!9 = !DILocation(line: 1, column: 65535, scope: !3)
!10 = !DILocation(line: 0, scope: !3, isImplicitCode: true)
!11 = !{}
!12 = !DILabel(scope: !3, name: "l", file: !1, line: 2, column: 3, isArtificial: true, coroSuspendIdx: 0)
!13 = !{!"sp"}
!14 = !DILocation(line: 4294967295, scope: !15, inlinedAt: !16)
!15 = distinct !DISubprogram(name: "inlined", scope: null, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!16 = distinct !DILocation(line: 1, column: 65535, scope: !3)
!17 = !DILocation(line: 3, scope: !3, atomGroup: 5, atomRank: 2)
!18 = distinct !{!18, !17, !9}
!19 = !DILocation(line: 7, scope: !15)
!20 = !DILocation(line: 8, scope: !15)
