; A magic number, a version, the fat binary, and nothing.
%fatbin_wrapper = type { i32, i32, ptr, ptr }

@.fatbin_image = internal constant i8 0, section ".$SECTION_fatbin"
@.fatbin_wrapper = internal constant %fatbin_wrapper { i32 $MAGIC, i32 1, ptr @.fatbin_image, ptr null }, section ".$SECTIONFatBinSegment", align 8
@.$API.binary_handle = internal global ptr null
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @.$API.fatbin_reg, ptr null }]

define internal void @.$API.fatbin_reg() section ".text.startup" {
  %handle = call ptr @__$APIRegisterFatBinary(ptr @.fatbin_wrapper)
  store ptr %handle, ptr @.$API.binary_handle, align 8
  call void @.$API.globals_reg(ptr %handle)
  call void @__cudaRegisterFatBinaryEnd(ptr %handle) ; CUDA only
  call i32 @atexit(ptr @.$API.fatbin_unreg)
  ret void
}

define internal void @.$API.fatbin_unreg() section ".text.startup" {
  %handle = load ptr, ptr @.$API.binary_handle, align 8
  call void @__$APIUnregisterFatBinary(ptr %handle)
  ret void
}

define internal void @.$API.globals_reg(ptr %handle) section ".text.startup" {
start:
  %has_entries = icmp ne ptr @__start_llvm_offload_entries, @__stop_llvm_offload_entries
  br i1 %has_entries, label %read, label %done

read:
  %entry = phi ptr [ @__start_llvm_offload_entries, %start ], [ %following, %next ]
  %address.field = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i32 0, i32 4
  %address = load ptr, ptr %address.field, align 8
  %second_address.field = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i32 0, i32 8
  %second_address = load ptr, ptr %second_address.field, align 8
  %kind.field = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i32 0, i32 2
  %kind = load i16, ptr %kind.field, align 2
  %name.field = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i32 0, i32 5
  %name = load ptr, ptr %name.field, align 8
  %size.field = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i32 0, i32 6
  %size = load i64, ptr %size.field, align 4
  %flags.field = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i32 0, i32 3
  %flags = load i32, ptr %flags.field, align 4
  %data.field = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i32 0, i32 7
  %data.wide = load i64, ptr %data.field, align 4
  %data = trunc i64 %data.wide to i32
  %variable_kind = and i32 %flags, 7
  %extern.bit = and i32 %flags, 8
  %extern = lshr i32 %extern.bit, 3
  %constant.bit = and i32 %flags, 16
  %constant = lshr i32 %constant.bit, 4
  %normalized.bit = and i32 %flags, 32
  %normalized = lshr i32 %normalized.bit, 5
  ; The entries of other programming models share the section.
  %is_ours = icmp eq i16 %kind, $KIND
  br i1 %is_ours, label %classify, label %next

classify:
  %is_kernel = icmp eq i64 %size, 0
  br i1 %is_kernel, label %kernel, label %variable

kernel:
  call i32 @__$APIRegisterFunction(ptr %handle, ptr %address, ptr %name, ptr %name, i32 -1, ptr null, ptr null, ptr null, ptr null, ptr null)
  br label %next

variable:
  switch i32 %variable_kind, label %next [ i32 0, label %plain  i32 1, label %managed  i32 2, label %surface  i32 3, label %texture ]

plain:
  call void @__$APIRegisterVar(ptr %handle, ptr %address, ptr %name, ptr %name, i32 %extern, i64 %size, i32 %constant, i32 0)
  br label %next

managed:
  call void @__$APIRegisterManagedVar(ptr %handle, ptr %second_address, ptr %address, ptr %name, i64 %size, i32 %data)
  br label %next

; CUDA 12's runtime has no surface or texture references.
surface:
  call void @__hipRegisterSurface(ptr %handle, ptr %address, ptr %name, ptr %name, i32 %data, i32 %extern) ; HIP only
  br label %next

texture:
  call void @__hipRegisterTexture(ptr %handle, ptr %address, ptr %name, ptr %name, i32 %data, i32 %normalized, i32 %extern) ; HIP only
  br label %next

next:
  %following = getelementptr inbounds %struct.__tgt_offload_entry, ptr %entry, i64 1
  %is_last = icmp eq ptr %following, @__stop_llvm_offload_entries
  br i1 %is_last, label %done, label %read

done:
  ret void
}

declare ptr @__$APIRegisterFatBinary(ptr)
declare void @__cudaRegisterFatBinaryEnd(ptr)
declare void @__$APIUnregisterFatBinary(ptr)
declare i32 @__$APIRegisterFunction(ptr, ptr, ptr, ptr, i32, ptr, ptr, ptr, ptr, ptr)
declare void @__$APIRegisterVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)
declare void @__$APIRegisterManagedVar(ptr, ptr, ptr, ptr, i64, i32)
declare void @__$APIRegisterSurface(ptr, ptr, ptr, ptr, i32, i32)
declare void @__$APIRegisterTexture(ptr, ptr, ptr, ptr, i32, i32, i32)
declare i32 @atexit(ptr)
