ENTRY(reset)

SECTIONS
{
  .text 0 : { LONG(0x20400000) /* The top of the stack */ KEEP(*(.vectors)) *(.text*) *(.rodata*) }
  . = 0x20000000;
  .data : { *(.data*) }
  .bss : { *(.bss*) }
  /DISCARD/ : { *(.ARM.exidx*) }
}
