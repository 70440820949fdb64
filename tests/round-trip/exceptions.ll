; Landing pads, funclets, and the comments after relocations of a statepoint.
source_filename = "<stdin>"

@type = external constant ptr

declare i32 @personality(...)

declare void @g()

declare token @llvm.experimental.gc.statepoint.p0(i64 immarg, i32 immarg, ptr, i32 immarg, i32 immarg, ...)

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(none)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32 immarg, i32 immarg) #0

define void @pads() personality ptr @personality {
  invoke fastcc void @g() #1 [ "deopt"() ]
          to label %1 unwind label %both

1:                                                ; preds = %0
  invoke void asm unwind "", ""()
          to label %2 unwind label %cleanup

2:                                                ; preds = %1
  ret void

both:                                             ; preds = %0
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr @type
          filter [1 x ptr] [ptr @type]
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught

cleanup:                                          ; preds = %1
  %3 = landingpad { ptr, i32 }
          catch ptr null
  unreachable
}

define void @funclets() personality ptr @personality {
  invoke void @g()
          to label %done unwind label %dispatch

dispatch:                                         ; preds = %0
  %switch = catchswitch within none [label %first, label %second] unwind label %cleanup

first:                                            ; preds = %dispatch
  %1 = catchpad within %switch [ptr @type, i32 0]
  call void @g() [ "funclet"(token %1) ]
  catchret from %1 to label %done

second:                                           ; preds = %dispatch
  %2 = catchpad within %switch []
  unreachable

cleanup:                                          ; preds = %dispatch
  %3 = cleanuppad within none []
  cleanupret from %3 unwind label %outer

outer:                                            ; preds = %cleanup
  %4 = cleanuppad within none [i8 1]
  cleanupret from %4 unwind label %last

last:                                             ; preds = %outer
  %5 = catchswitch within none [label %handler] unwind to caller

handler:                                          ; preds = %last
  %6 = catchpad within %5 []
  invoke void @g() [ "funclet"(token %6) ]
          to label %never unwind label %inner

inner:                                            ; preds = %handler
  %7 = cleanuppad within %6 []
  cleanupret from %7 unwind to caller

never:                                            ; preds = %handler
  unreachable

done:                                             ; preds = %first, %0
  ret void
}

define void @relocations(ptr addrspace(1) %base, ptr addrspace(1) %derived) gc "statepoint-example" personality ptr @personality {
  %token = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0) [ "gc-live"(ptr addrspace(1) %base, ptr addrspace(1) %derived) ]
          to label %normal unwind label %unwound

normal:                                           ; preds = %0
  %1 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 1) ; (%base, %derived)
  ret void

unwound:                                          ; preds = %0
  %pad = landingpad token
          cleanup
  %2 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %pad, i32 1, i32 1) ; (%derived, %derived)
  ret void
}

attributes #0 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { nounwind }
