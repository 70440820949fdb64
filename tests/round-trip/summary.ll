; A module's own summary, with type tests, stack safety and a memory profile.
source_filename = "<stdin>"

@vtable = constant [1 x ptr] [ptr @f], !type !0
@counter = internal global i32 0

@alias = alias void (), ptr @f

define void @f() {
  ret void
}

declare void @g()

!0 = !{i64 0, !"T"}

^0 = module: (path: "<stdin>", hash: (0, 0, 0, 0, 0))
^1 = gv: (guid: 77)
^2 = gv: (name: "vtable", summaries: (variable: (module: ^0, flags: (linkage: external, visibility: default, notEligibleToImport: 0, live: 1, dsoLocal: 0, canAutoHide: 0, importType: definition), varFlags: (readonly: 1, writeonly: 0, constant: 1, vcall_visibility: 1), vTableFuncs: ((virtFunc: ^6, offset: 0)), refs: (^6)))) ; guid = 3405836996193402751
^3 = gv: (name: "alias", summaries: (alias: (module: ^0, flags: (linkage: external, visibility: hidden, notEligibleToImport: 0, live: 0, dsoLocal: 0, canAutoHide: 0, importType: definition), aliasee: ^6))) ; guid = 5833419078793185394
^4 = gv: (name: "counter", summaries: (variable: (module: ^0, flags: (linkage: internal, visibility: default, notEligibleToImport: 0, live: 0, dsoLocal: 1, canAutoHide: 0, importType: definition), varFlags: (readonly: 1, writeonly: 1, constant: 0)))) ; guid = 11276964554947251222
^5 = gv: (name: "g") ; guid = 13146401226427987378
^6 = gv: (name: "f", summaries: (function: (module: ^0, flags: (linkage: external, visibility: default, notEligibleToImport: 1, live: 0, dsoLocal: 0, canAutoHide: 0, importType: definition), insts: 1, funcFlags: (readNone: 0, readOnly: 0, noRecurse: 0, returnDoesNotAlias: 0, noInline: 0, alwaysInline: 0, noUnwind: 1, mayThrow: 0, hasUnknownCall: 0, mustBeUnreachable: 1), calls: ((callee: ^5, hotness: hot, tail: 1), (callee: ^1)), typeIdInfo: (typeTests: (1, 2), typeTestAssumeVCalls: (vFuncId: (guid: 3, offset: 8)), typeCheckedLoadConstVCalls: ((vFuncId: (guid: 4, offset: 0), args: (5, 6)))), allocs: ((versions: (none), memProf: ((type: notcold, stackIds: (11, 11)), (type: cold, stackIds: (11, 12))))), callsites: ((callee: ^5, clones: (0), stackIds: (12))), params: ((param: 0, offset: [-4, 3], calls: ((callee: ^5, param: 1, offset: [0, 0])))), refs: (^3, readonly ^2, writeonly ^4)))) ; guid = 14740650423002898831
^7 = typeidCompatibleVTable: (name: "T", summary: ((offset: 0, ^2))) ; guid = 18085060366066379961
^8 = flags: 520
^9 = blockcount: 3
