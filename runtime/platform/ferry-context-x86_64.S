/* SPDX-License-Identifier: MIT */

/* A switched-out stack, from the saved pointer up: MXCSR and the x87 control
 * word, r15, r14, r13, r12, rbx, rbp, and the address to return to.
 *
 * There is no CET note here, on purpose: this switch does not move the shadow stack. */

        .text

/* rdi: context, rsi: stack_low, rdx: stack_size, rcx: entry, r8: data */
        .globl  ferry_context_init
        .hidden ferry_context_init
        .type   ferry_context_init, @function
ferry_context_init:
        .cfi_startproc
        leaq    -80(%rsi,%rdx), %rax
        andq    $-16, %rax
        stmxcsr (%rax)
        fnstcw  4(%rax)
        movq    %r8, 32(%rax)
        movq    %rcx, 40(%rax)
        movq    $0, 48(%rax)
        leaq    .Lfirst_switch(%rip), %rcx
        movq    %rcx, 56(%rax)
        movq    %rax, (%rdi)
        ret
        .cfi_endproc
        .size   ferry_context_init, . - ferry_context_init

/* The outermost frame of a task. */
        .type   ferry_context_start, @function
ferry_context_start:
        .cfi_startproc
        .cfi_undefined rip
        nop     /* an unwinder looks one byte before a return address */
.Lfirst_switch:
        movq    %r12, %rdi
        call    *%rbx
        ud2
        .cfi_endproc
        .size   ferry_context_start, . - ferry_context_start

.macro save register
        pushq   \register
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset \register, 0
.endm

.macro restore register
        popq    \register
        .cfi_adjust_cfa_offset -8
        .cfi_restore \register
.endm

/* rdi: from, rsi: to */
        .globl  ferry_context_switch
        .hidden ferry_context_switch
        .type   ferry_context_switch, @function
        .p2align 4
ferry_context_switch:
        .cfi_startproc
        save    %rbp
        save    %rbx
        save    %r12
        save    %r13
        save    %r14
        save    %r15
        subq    $8, %rsp
        .cfi_adjust_cfa_offset 8
        stmxcsr (%rsp)
        fnstcw  4(%rsp)
        movl    (%rsp), %eax
        movzwl  4(%rsp), %ecx

        movq    %rsp, (%rdi)
        movq    (%rsi), %rsp

        /* Loading the control words is slow, and they hardly ever differ.
         * The low six bits of MXCSR are status, which a call may change. */
        xorl    (%rsp), %eax
        testl   $0xffc0, %eax
        jz      1f
        ldmxcsr (%rsp)
1:      cmpw    4(%rsp), %cx
        je      2f
        fldcw   4(%rsp)
2:      addq    $8, %rsp
        .cfi_adjust_cfa_offset -8
        restore %r15
        restore %r14
        restore %r13
        restore %r12
        restore %rbx
        restore %rbp
        ret
        .cfi_endproc
        .size   ferry_context_switch, . - ferry_context_switch

        .section .note.GNU-stack, "", @progbits
