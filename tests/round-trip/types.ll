; Every kind of type, and the order in which identified structs are listed.
source_filename = "<stdin>"

%0 = type { %1, %"with space" }
%1 = type <{ i8, i32 }>
%"with space" = type {}
%opaque = type opaque
%outer = type { %middle, %inner, %last }
%middle = type { %deep, %inner }
%deep = type { [0 x i1] }
%inner = type { i1 }
%last = type <{}>
%scalable = type { <vscale x 2 x i64>, <vscale x 2 x i64> }
%in.attribute = type { i2 }
%in.alloca = type { i4 }
%in.attachment = type { i5 }
%in.gep = type { i3, i3 }
%in.constant = type { i7, i7 }
%in.named.metadata = type { i6 }

@numbered = global %0 zeroinitializer
@opaque = external global %opaque
@outer = external global %outer
@literal = external global { {}, <{ i8, { i1 } }>, [2 x [3 x <4 x ptr addrspace(5)>]] }
@wide = external global i8388608

declare void @floats(half, bfloat, float, double, x86_fp80, fp128, ppc_fp128)

declare void @targets(target("spirv.Event"), target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0), target("aarch64.svcount"), target("riscv.vector.tuple", <vscale x 8 x i8>, 2))

declare %scalable @scalable(<vscale x 1 x ptr>, ...)

; Function Attrs: nounwind
declare x86_amx @llvm.x86.tilezero.internal(i16, i16) #0

; Function Attrs: convergent nocallback nofree nosync nounwind willreturn memory(none)
declare token @llvm.experimental.convergence.anchor() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i1 @llvm.type.test(ptr, metadata) #2

define ptr @uses(ptr byval(%in.attribute) %p) {
  %slot = alloca %in.alloca, align 8, !attached !1
  %field = getelementptr %in.gep, ptr %p, i32 0, i32 1
  ret ptr getelementptr (%in.constant, ptr @outer, i32 0, i32 1)
}

attributes #0 = { nounwind }
attributes #1 = { convergent nocallback nofree nosync nounwind willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!named = !{!0}

!0 = !{%in.named.metadata undef}
!1 = !{%in.attachment zeroinitializer}
