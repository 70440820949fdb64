; A counter that a static constructor starts at 20.
source_filename = "counter.c"

$twice = comdat any

@count = internal global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }]

define linkonce_odr i32 @twice(i32 %n) comdat {
  %sum = add i32 %n, %n
  ret i32 %sum
}

define weak i32 @step() {
  ret i32 100
}

define internal void @start() {
  %first = call i32 @twice(i32 10)
  store i32 %first, ptr @count
  ret void
}

define i32 @next() {
  %old = load i32, ptr @count
  %step = call i32 @step()
  %new = add i32 %old, %step
  store i32 %new, ptr @count
  ret i32 %new
}
