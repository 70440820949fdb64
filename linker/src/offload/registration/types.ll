; Reserved, version, offload kind, flags, address, name, size, data and a second address.
%struct.__tgt_offload_entry = type { i64, i16, i16, i32, ptr, ptr, i64, i64, ptr }
