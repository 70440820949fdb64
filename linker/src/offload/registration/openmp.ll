; The bounds of an image and of its entries.
%__tgt_device_image = type { ptr, ptr, ptr, ptr }
; The number of images, the images, and the bounds of the host's entries.
%__tgt_bin_desc = type { i32, ptr, ptr, ptr }

@.omp_offloading.device_images = internal unnamed_addr constant [$COUNT x %__tgt_device_image] [$IMAGES]
@.omp_offloading.descriptor = internal constant %__tgt_bin_desc { i32 $COUNT, ptr @.omp_offloading.device_images, ptr @__start_llvm_offload_entries, ptr @__stop_llvm_offload_entries }
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @.omp_offloading.descriptor_reg, ptr null }]

; With atexit, the images are unregistered before the runtime's own plugins are destroyed.
define internal void @.omp_offloading.descriptor_reg() section ".text.startup" {
  call void @__tgt_register_lib(ptr @.omp_offloading.descriptor)
  call i32 @atexit(ptr @.omp_offloading.descriptor_unreg)
  ret void
}

define internal void @.omp_offloading.descriptor_unreg() section ".text.startup" {
  call void @__tgt_unregister_lib(ptr @.omp_offloading.descriptor)
  ret void
}

declare void @__tgt_register_lib(ptr)
declare void @__tgt_unregister_lib(ptr)
declare i32 @atexit(ptr)
