; A combined index, with what a thin link decides for type identifiers and memory profiles.
source_filename = "<stdin>"

^0 = module: (path: "a.o", hash: (1, 2, 3, 4, 4294967295))
^1 = module: (path: "b.o", hash: (0, 0, 0, 0, 0))
^2 = gv: (guid: 1, summaries: (function: (module: ^0, flags: (linkage: weak_odr, visibility: default, notEligibleToImport: 0, live: 0, dsoLocal: 0, canAutoHide: 1, importType: definition), insts: 2, calls: ((callee: ^2, hotness: critical)), typeIdInfo: (typeTests: (^5), typeCheckedLoadVCalls: (vFuncId: (^5, offset: 16))), callsites: ((callee: null, clones: (0, 1), stackIds: (9))), refs: (readonly ^3)), function: (module: ^1, flags: (linkage: available_externally, visibility: default, notEligibleToImport: 0, live: 0, dsoLocal: 0, canAutoHide: 0, importType: definition), insts: 2)))
^3 = gv: (guid: 2, summaries: (variable: (module: ^1, flags: (linkage: internal, visibility: default, notEligibleToImport: 0, live: 0, dsoLocal: 0, canAutoHide: 0, importType: definition), varFlags: (readonly: 1, writeonly: 0, constant: 0), refs: (^2))))
^4 = gv: (guid: 18446744073709551615, summaries: (alias: (module: ^1, flags: (linkage: private, visibility: default, notEligibleToImport: 0, live: 0, dsoLocal: 0, canAutoHide: 0, importType: definition), aliasee: ^3)))
^5 = typeid: (name: "T", summary: (typeTestRes: (kind: inline, sizeM1BitWidth: 5, alignLog2: 3, sizeM1: 7, bitMask: 2, inlineBits: 9), wpdResolutions: ((offset: 0, wpdRes: (kind: singleImpl, singleImplName: "f")), (offset: 16, wpdRes: (kind: indir, resByArg: (args: (1, 2), byArg: (kind: uniformRetVal, info: 0), args: (3), byArg: (kind: virtualConstProp, byte: 4, bit: 0))))))) ; guid = 18085060366066379961
^6 = flags: 33
^7 = blockcount: 12
