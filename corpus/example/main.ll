; With counter.ll, a program that prints "counted to 42".
source_filename = "main.c"

$twice = comdat any

@format = private constant [15 x i8] c"counted to %d\0A\00"

declare i32 @next()
declare i32 @printf(ptr, ...)

; Both modules have this inline function. A link keeps one copy.
define linkonce_odr i32 @twice(i32 %n) comdat {
  %sum = add i32 %n, %n
  ret i32 %sum
}

; This overrides the weak default in counter.ll.
define i32 @step() {
  ret i32 1
}

define i32 @main() {
  %count = call i32 @next()
  %result = call i32 @twice(i32 %count)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}
