; A variable and a function.
source_filename = "minimal.c"

@answer = global i32 42

define i32 @main() {
  %1 = load i32, ptr @answer, align 4
  ret i32 %1
}
