/* SPDX-License-Identifier: MIT */

/* A switched-out stack, from the saved pointer up: x19 to x30, d8 to d15 and FPCR. */

#define FRAME_SIZE 176

        .text

/* x0: context, x1: stack_low, x2: stack_size, x3: entry, x4: data */
        .globl  ferry_context_init
        .hidden ferry_context_init
        .type   ferry_context_init, %function
        .p2align 2
ferry_context_init:
        .cfi_startproc
        add     x1, x1, x2
        and     x1, x1, #~15
        sub     x1, x1, #FRAME_SIZE
        stp     x3, x4, [x1]
        adr     x2, .Lfirst_switch
        stp     xzr, x2, [x1, #80]
        mrs     x2, fpcr
        str     x2, [x1, #160]
        str     x1, [x0]
        ret
        .cfi_endproc
        .size   ferry_context_init, . - ferry_context_init

/* The outermost frame of a task. */
        .type   ferry_context_start, %function
ferry_context_start:
        .cfi_startproc
        .cfi_undefined x30
        nop     /* an unwinder looks just before a return address */
.Lfirst_switch:
        mov     x0, x20
        blr     x19
        brk     #0
        .cfi_endproc
        .size   ferry_context_start, . - ferry_context_start

/* x0: from, x1: to */
        .globl  ferry_context_switch
        .hidden ferry_context_switch
        .type   ferry_context_switch, %function
        .p2align 4
ferry_context_switch:
        .cfi_startproc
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
        mrs     x3, fpcr
        str     x3, [sp, #160]

        mov     x2, sp
        str     x2, [x0]
        ldr     x2, [x1]
        mov     sp, x2

        /* Writing FPCR is slow, and it hardly ever differs. */
        ldr     x2, [sp, #160]
        cmp     x2, x3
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
