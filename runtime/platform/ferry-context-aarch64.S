/* SPDX-License-Identifier: MIT */

/* A switched-out stack, from the saved pointer up: x19 to x30, d8 to d15 and FPCR. */

#define FRAME_SIZE 176

/* Into the context at x0. It leaves FPCR in x9. */
.macro save_all
        sub     sp, sp, #FRAME_SIZE
        .cfi_adjust_cfa_offset FRAME_SIZE
        stp     x19, x20, [sp]
        stp     x21, x22, [sp, #16]
        stp     x23, x24, [sp, #32]
        stp     x25, x26, [sp, #48]
        stp     x27, x28, [sp, #64]
        stp     x29, x30, [sp, #80]
        .cfi_rel_offset x29, 80
        .cfi_rel_offset x30, 88
        stp     d8, d9, [sp, #96]
        stp     d10, d11, [sp, #112]
        stp     d12, d13, [sp, #128]
        stp     d14, d15, [sp, #144]
        mrs     x9, fpcr
        str     x9, [sp, #160]
        mov     x10, sp
        str     x10, [x0]
.endm

        .text

/* x0: from, x1: stack_low, x2: stack_size, x3: entry, x4: data */
        .globl  ferry_context_call
        .hidden ferry_context_call
        .type   ferry_context_call, %function
        .p2align 4
ferry_context_call:
        .cfi_startproc
        save_all
        add     x1, x1, x2
        and     x1, x1, #~15

        /* From here on it is the outermost frame of a task. */
        .cfi_undefined x30
        mov     sp, x1
        mov     x29, xzr
        mov     x0, x4
        blr     x3

        mov     x1, x0
        mrs     x9, fpcr
        b       .Lload
        .cfi_endproc
        .size   ferry_context_call, . - ferry_context_call

/* x0: from, x1: to */
        .globl  ferry_context_switch
        .hidden ferry_context_switch
        .type   ferry_context_switch, %function
        .p2align 4
ferry_context_switch:
        .cfi_startproc
        save_all
.Lload:
        ldr     x2, [x1]
        mov     sp, x2

        /* Writing FPCR is slow, and it hardly ever differs. */
        ldr     x2, [sp, #160]
        cmp     x2, x9
        b.eq    1f
        msr     fpcr, x2
1:      ldp     x19, x20, [sp]
        ldp     x21, x22, [sp, #16]
        ldp     x23, x24, [sp, #32]
        ldp     x25, x26, [sp, #48]
        ldp     x27, x28, [sp, #64]
        ldp     x29, x30, [sp, #80]
        ldp     d8, d9, [sp, #96]
        ldp     d10, d11, [sp, #112]
        ldp     d12, d13, [sp, #128]
        ldp     d14, d15, [sp, #144]
        add     sp, sp, #FRAME_SIZE
        .cfi_adjust_cfa_offset -FRAME_SIZE
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   ferry_context_switch, . - ferry_context_switch

        .section .note.GNU-stack, "", %progbits
