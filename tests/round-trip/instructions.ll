; Every instruction that is not about exceptions, with its flags.
source_filename = "<stdin>"

declare i32 @variadic(ptr, ...)

declare { float, float } @two()

define void @integers(i32 %a, <2 x i8> %v) {
  %1 = add nuw nsw i32 %a, 1
  %2 = sub nsw i32 %1, %a
  %3 = mul nuw i32 %2, -1
  %4 = udiv exact i32 %3, 2
  %5 = sdiv exact i32 %4, 2
  %6 = urem i32 %5, 3
  %7 = srem i32 %6, 3
  %8 = shl nuw nsw i32 %7, 1
  %9 = lshr exact i32 %8, 1
  %10 = ashr exact i32 %9, 1
  %11 = and <2 x i8> %v, splat (i8 1)
  %12 = or disjoint i32 %10, 1
  %13 = xor i32 %12, -1
  %14 = icmp samesign ult i32 %13, 0
  %15 = trunc nuw nsw i32 %a to i8
  %16 = zext nneg i8 %15 to i64
  %17 = sext i8 %15 to i64
  %18 = uitofp nneg i32 %a to half
  %19 = sitofp i32 %a to float
  %20 = inttoptr i64 %16 to ptr
  %21 = ptrtoint ptr %20 to i8
  %22 = ptrtoaddr ptr %20 to i64
  %23 = addrspacecast ptr %20 to ptr addrspace(7)
  %24 = bitcast <2 x i8> %v to i16
  %25 = freeze i1 %14
  ret void
}

define float @floats(float %"a b", i1 %c) {
entry:
  %0 = fneg nnan float %"a b"
  %1 = fadd fast float %0, 1.000000e+00
  %2 = fsub reassoc ninf float %1, %0
  %3 = fmul nsz arcp float %2, %0
  %4 = fdiv contract afn float %3, %0, !fpmath !0
  %5 = frem float %4, %0
  %6 = fcmp nnan ueq float %5, 0.000000e+00
  %7 = fcmp true float %5, 0.000000e+00
  %8 = fpext fast float %5 to double
  %9 = fptrunc nsz double %8 to float
  %10 = fptoui float %9 to i8
  %11 = fptosi float %9 to i8
  %12 = select ninf i1 %c, float %9, float 2.000000e+00
  %13 = call nnan { float, float } @two()
  br label %"the end"

"the end":                                        ; preds = %"the end", %entry
  %14 = phi nsz float [ %12, %entry ], [ %14, %"the end" ]
  br i1 %c, label %"the end", label %a.label.that.is.longer.than.the.column.of.the.comment

a.label.that.is.longer.than.the.column.of.the.comment: ; preds = %"the end"
  ret float %14
}

define void @memory(ptr %p, i64 %n, <2 x ptr> %ps) {
  %one = alloca i8, align 1
  %wide.count = alloca i8, i64 1, align 1
  %many = alloca inalloca i8, i64 %n, align 16
  %error = alloca swifterror ptr, align 8
  %1 = load volatile i32, ptr %p, align 1, !range !1, !noundef !2, !custom !2
  %2 = load atomic i32, ptr %p syncscope("singlethread") acquire, align 4
  %3 = load atomic volatile <2 x i16>, ptr %p unordered, align 4
  store i32 0, ptr %p, align 4, !nontemporal !3
  store atomic volatile i32 0, ptr %p syncscope("agent") release, align 4
  fence seq_cst
  fence syncscope("work group") acq_rel
  %4 = cmpxchg ptr %p, i32 0, i32 1 monotonic seq_cst, align 4
  %5 = cmpxchg weak volatile ptr %p, ptr null, ptr %p syncscope("agent") acq_rel acquire, align 16
  %6 = atomicrmw volatile xchg ptr %p, i8 1 syncscope("agent") monotonic, align 1
  %7 = atomicrmw nand ptr %p, i8 1 acquire, align 1
  %8 = atomicrmw uinc_wrap ptr %p, i8 1 release, align 1
  %9 = atomicrmw udec_wrap ptr %p, i8 1 release, align 1
  %10 = atomicrmw usub_cond ptr %p, i8 1 release, align 1
  %11 = atomicrmw usub_sat ptr %p, i8 1 release, align 1
  %12 = atomicrmw fmax ptr %p, <2 x half> zeroinitializer seq_cst, align 4
  %13 = atomicrmw fmaximum ptr %p, float 1.000000e+00 seq_cst, align 4
  %14 = atomicrmw fminimum ptr %p, float 1.000000e+00 seq_cst, align 4
  %15 = getelementptr i8, ptr %p
  %16 = getelementptr inbounds nuw { i8, [2 x i8] }, ptr %p, i64 %n, i32 1, i8 0
  %17 = getelementptr nusw i8, <2 x ptr> %ps, i64 %n
  %18 = va_arg ptr %p, double
  ret void
}

define void @aggregates(<2 x i8> %v, <vscale x 2 x i8> %s, { i8, [2 x i1] } %a) {
  %1 = extractelement <2 x i8> %v, i64 1
  %2 = insertelement <vscale x 2 x i8> %s, i8 %1, i32 0
  %3 = shufflevector <2 x i8> %v, <2 x i8> poison, <3 x i32> <i32 1, i32 1, i32 1>
  %4 = shufflevector <2 x i8> %v, <2 x i8> %v, <2 x i32> <i32 poison, i32 3>
  %5 = shufflevector <2 x i8> %v, <2 x i8> %v, <2 x i32> poison
  %6 = shufflevector <vscale x 2 x i8> %2, <vscale x 2 x i8> poison, <vscale x 4 x i32> zeroinitializer
  %7 = extractvalue { i8, [2 x i1] } %a, 1, 0
  %8 = insertvalue { i8, [2 x i1] } %a, i1 %7, 1, 1
  ret void
}

define i32 @calls(ptr %f, ...) {
  tail call void %f() [ "deopt"(i32 1, ptr %f), "own tag"() ]
  notail call coldcc void %f()
  %1 = call i32 (ptr, ...) @variadic(ptr null, double 1.000000e+00)
  %2 = call i32 asm sideeffect alignstack inteldialect "mov $0, \221\22\0A", "=r,~{memory}"()
  %3 = callbr i32 asm "", "=r,!i,!i"()
          to label %4 [label %other, label %4]

4:                                                ; preds = %4, %0, %0
  switch i32 %1, label %other [
    i32 -1, label %4
    i32 2, label %empty
    i32 3, label %other
  ]

empty:                                            ; preds = %4
  switch i1 true, label %other [
  ]

other:                                            ; preds = %empty, %4, %4, %0
  %5 = musttail call i32 (ptr, ...) @variadic(ptr %f, ...)
  ret i32 %5

dead:                                             ; No predecessors!
  unreachable
}

!0 = !{float 2.500000e+00}
!1 = !{i32 0, i32 5}
!2 = !{}
!3 = !{i32 1}
