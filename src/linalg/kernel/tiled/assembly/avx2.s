// AVX2's tile, of two vectors in a row, as the macros that bands.s needs.
//
// ymm0 to ymm11   the sums, two for each row
// ymm12, ymm13    a row of b
// other           where the row of `next_a` ends

.macro clear_sums
    .irp sum, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
        vxorps xmm\sum, xmm\sum, xmm\sum
    .endr
.endm

// Subtracts the value of a at an address, times the row of b, from the sums `left` and `right`.
.macro take_products type, address, spare, left, right
    vbroadcasts\type ymm\spare, [\address]
    vfnmadd231p\type ymm\left, ymm12, ymm\spare
    vfnmadd231p\type ymm\right, ymm13, ymm\spare
.endm

// Takes column k of a times row k of b from the sums.
.macro take_term type, k
    // The strip comes from L2, and the hardware fetches it late while rows of a arrive too.
    prefetcht0 [{b} + 64*\k + 512]
    vmovups ymm12, [{b} + 64*\k]
    vmovups ymm13, [{b} + 64*\k + 32]
    take_products \type, {a}+{size}*\k, 14, 0, 1
    take_products \type, {a}+{a_stride}+{size}*\k, 15, 2, 3
    take_products \type, {a}+2*{a_stride}+{size}*\k, 14, 4, 5
    take_products \type, {a3}+{size}*\k, 15, 6, 7
    take_products \type, {a3}+{a_stride}+{size}*\k, 14, 8, 9
    take_products \type, {a3}+2*{a_stride}+{size}*\k, 15, 10, 11
.endm

// The prefetch of c stops at the tile's own last row, so the word at {last_row_to_prefetch} is not used.
.macro start_tile
    mov {cursor}, {c}
.endm

// Each turn asks for part of one row of the next band. The first six turns each ask for one row of the
// tile's c, since six misses at once would hold up b.
.macro prefetch_in_term k
    .if \k == 0
        prefetcht0 [{next_a}]
        add {next_a}, [{loops} + {prefetch_step}]
    .elseif \k == 4
        prefetcht0 [{cursor}]
        add {cursor}, {c_stride}
        cmp {cursor}, {c_last}
        cmova {cursor}, {c_last}
    .endif
.endm

// Adds two sums to a row of c, and clears them for the next tile. Stores in an unbroken series
// have measured slower.
.macro finish_row type, address, left, right
    vaddp\type ymm\left, ymm\left, [\address]
    vmovups [\address], ymm\left
    vxorps xmm\left, xmm\left, xmm\left
    vaddp\type ymm\right, ymm\right, [\address + 32]
    vmovups [\address + 32], ymm\right
    vxorps xmm\right, xmm\right, xmm\right
.endm

// The cursor is at row 3 of c.
.macro finish_tile type
    finish_row \type, {c}, 0, 1
    finish_row \type, {c}+{c_stride}, 2, 3
    finish_row \type, {c}+2*{c_stride}, 4, 5
    finish_row \type, {cursor}, 6, 7
    finish_row \type, {c}+4*{c_stride}, 8, 9
    finish_row \type, {c_last}, 10, 11

    // When a row of the next band has arrived, the one below follows. The last row is repeated.
    cmp {next_a}, {other}
    jb 6f
    lea {cursor}, [{a3} + 8*{a_stride}]
    add {other}, {a_stride}
    cmp {other}, {cursor}
    cmova {other}, {cursor}
    mov {next_a}, {other}
    sub {next_a}, [{loops} + {depth}]
6:
.endm

// Prefetches from each row of the band after the one that has `place`.
.macro touch_next_band place, stride, offset
    lea {cursor}, [\stride + 2*\stride]
    lea {cursor}, [\place + 2*{cursor}]
    .rept 6
        prefetcht1 [{cursor} + \offset]
        add {cursor}, \stride
    .endr
.endm

.macro start_band
    mov {other}, [{loops} + {depth}]
    add {other}, {next_a}

    // Both ends of the next band's rows are touched at once, so that their TLB misses overlap.
    cmp qword ptr [{loops} + {rows_lie_apart}], 0
    je 3f
    touch_next_band {a}, {a_stride}, 0
    touch_next_band {last_turn}, {a_stride}, 7*{size}
    touch_next_band {c}, {c_stride}, 0
    touch_next_band {c_end}, {c_stride}, -1
    .purgem touch_next_band
3:
    // Code that runs from the first-level caches looks unused to L2, so the operands push it out, and L2
    // then takes it out of those caches too. Fetching it again costs up to 1%, so every fourth band reads it.
    test byte ptr [{loops} + {bands_left}], 3
    jnz 4f
    lea {cursor}, [rip + 2b]
    .irp line, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33
        prefetcht1 [{cursor} + 64*\line]
    .endr
.endm
