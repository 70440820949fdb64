; Numbers of every width and format, aggregates, splats and constant expressions.
source_filename = "<stdin>"

@x = global [4 x i32] [i32 1, i32 -2, i32 2147483647, i32 -2147483648]
@integers = global { i1, i1, i7, i64, i65, i65, i128, i200 } { i1 true, i1 false, i7 -64, i64 -9223372036854775808, i65 18446744073709551615, i65 -1, i128 -170141183460469231731687303715884105728, i200 1234567890123456789012345678901234567890 }
@doubles = global [14 x double] [double 0.000000e+00, double -0.000000e+00, double 1.000000e-01, double 0x3FE6666666666666, double 1.000000e+100, double 1.000000e-310, double 4.940660e-324, double 1.234560e+05, double 0x4132D68700000000, double 9.999990e+05, double 0x7FF0000000000000, double 0xFFF8000000000001, double 0x7FEFFFFFFFFFFFFF, double 0x123456789ABC]
@floats = global [5 x float] [float 5.000000e-01, float 0x3FB99999A0000000, float 0x7FF4000000000000, float 0x36A0000000000000, float 1.000000e+10]
@others = global { half, bfloat, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR0001, x86_fp80 0xKBFFF8000000000000001, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000001 }
@halves = global [2 x half] [half 0xH7E00, half 0xH8000]
@text = constant [9 x i8] c"a\22\\ ~\7F\0A\FF\00"
@bytes = constant <2 x i8> <i8 97, i8 98>
@splat = global <4 x i16> splat (i16 7)
@splat.bool = global <3 x i1> splat (i1 true)
@splat.float = global <1 x fp128> splat (fp128 0xL00000000000000003FFF000000000000)
@pointers = global <2 x ptr> <ptr @x, ptr @x>
@holes = global <3 x i32> <i32 undef, i32 poison, i32 0>
@packed = global <{ i8, { ptr, [1 x i24] } }> <{ i8 1, { ptr, [1 x i24] } { ptr null, [1 x i24] [i24 5] } }>
@empty = global { {}, [0 x i8], i8 } { {} zeroinitializer, [0 x i8] undef, i8 poison }
@geps = global [5 x ptr] [ptr getelementptr (i8, ptr @x, i64 1), ptr getelementptr inbounds nuw (i8, ptr @x, i64 2), ptr getelementptr nusw (i8, ptr @x, i64 3), ptr getelementptr nuw (i8, ptr @x, i64 4), ptr getelementptr inbounds inrange(-4, 8) ([4 x i32], ptr @x, i32 0, i32 1)]
@relative = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @x to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@mixed = global i64 xor (i64 add nuw nsw (i64 ptrtoaddr (ptr @x to i64), i64 1), i64 3)
@casts = global { ptr addrspace(1), ptr, double } { ptr addrspace(1) addrspacecast (ptr @x to ptr addrspace(1)), ptr inttoptr (i64 16 to ptr), double bitcast (i64 ptrtoint (ptr @x to i64) to double) }
@lane = global i32 extractelement (<2 x i32> bitcast (i64 ptrtoint (ptr @x to i64) to <2 x i32>), i32 1)
@wrapped = global [2 x ptr] [ptr dso_local_equivalent @f, ptr no_cfi @f]
@signed = global [4 x ptr] [ptr ptrauth (ptr @x, i32 0), ptr ptrauth (ptr @x, i32 1, i64 1234), ptr ptrauth (ptr @x, i32 2, i64 0, ptr @signed), ptr ptrauth (ptr @x, i32 3, i64 0, ptr null, ptr @text)]
@labels = global [2 x ptr] [ptr blockaddress(@f, %named), ptr blockaddress(@f, %1)]

define <vscale x 2 x ptr> @f(ptr %to) {
  store <vscale x 4 x float> splat (float 2.500000e+00), ptr %to, align 16
  indirectbr ptr %to, [label %named, label %1]

named:                                            ; preds = %0
  ret <vscale x 2 x ptr> shufflevector (<vscale x 2 x ptr> insertelement (<vscale x 2 x ptr> poison, ptr @x, i64 0), <vscale x 2 x ptr> poison, <vscale x 2 x i32> zeroinitializer)

1:                                                ; preds = %0
  ret <vscale x 2 x ptr> zeroinitializer
}
