/* SPDX-License-Identifier: MIT */

/* A switched-out stack, from the saved pointer up: MXCSR and the x87 control
 * word, r15, r14, r13, r12, rbx, rbp, and the address to return to.
 *
 * There is no CET note here, on purpose: this switch does not move the shadow stack. */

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

.macro save_all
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
.endm

        .text

/* rdi: from, rsi: stack_low, rdx: stack_size, rcx: entry, r8: data */
        .globl  ferry_context_call
        .hidden ferry_context_call
        .type   ferry_context_call, @function
        .p2align 4
ferry_context_call:
        .cfi_startproc
        save_all
        movq    %rsp, (%rdi)
        addq    %rdx, %rsi
        andq    $-16, %rsi

        /* From here on it is the outermost frame of a task. */
        .cfi_undefined rip
        movq    %rsi, %rsp
        xorl    %ebp, %ebp
        movq    %r8, %rdi
        call    *%rcx

        /* Reading the control words, to compare them, would cost more than loading them. */
        movq    (%rax), %rsp
        ldmxcsr (%rsp)
        fldcw   4(%rsp)
        jmp     .Lrestore
        .cfi_endproc
        .size   ferry_context_call, . - ferry_context_call

/* rdi: from, rsi: to */
        .globl  ferry_context_switch
        .hidden ferry_context_switch
        .type   ferry_context_switch, @function
        .p2align 4
ferry_context_switch:
        .cfi_startproc
        save_all
        movl    (%rsp), %eax
        movzwl  4(%rsp), %ecx

        movq    %rsp, (%rdi)
        movq    (%rsi), %rsp

        /* The control words hardly ever differ. The low six bits of MXCSR
         * are status, which a call may change. */
        xorl    (%rsp), %eax
        testl   $0xffc0, %eax
        jz      1f
        ldmxcsr (%rsp)
1:      cmpw    4(%rsp), %cx
        je      .Lrestore
        fldcw   4(%rsp)
.Lrestore:
        addq    $8, %rsp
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
