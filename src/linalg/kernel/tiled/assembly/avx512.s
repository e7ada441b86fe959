// AVX-512's tile, of four vectors in a row, as the macros that bands.s needs.
//
// zmm0 to zmm23    the sums, four for each row
// zmm24 to zmm27   a row of b
// other            row 3 under `next_a`

.macro clear_sums
    .irp sum, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23
        vxorps xmm\sum, xmm\sum, xmm\sum
    .endr
.endm

// Subtracts the value of a at an address, times the row of b, from four sums.
.macro take_products type, address, spare, first, second, third, fourth
    vbroadcasts\type zmm\spare, [\address]
    vfnmadd231p\type zmm\first, zmm24, zmm\spare
    vfnmadd231p\type zmm\second, zmm25, zmm\spare
    vfnmadd231p\type zmm\third, zmm26, zmm\spare
    vfnmadd231p\type zmm\fourth, zmm27, zmm\spare
.endm

// Takes column k of a times row k of b from the sums.
.macro take_term type, k
    vmovups zmm24, [{b} + 256*\k]
    vmovups zmm25, [{b} + 256*\k + 64]
    vmovups zmm26, [{b} + 256*\k + 128]
    vmovups zmm27, [{b} + 256*\k + 192]
    take_products \type, {a}+{size}*\k, 28, 0, 1, 2, 3
    take_products \type, {a}+{a_stride}+{size}*\k, 29, 4, 5, 6, 7
    take_products \type, {a}+2*{a_stride}+{size}*\k, 30, 8, 9, 10, 11
    take_products \type, {a3}+{size}*\k, 31, 12, 13, 14, 15
    take_products \type, {a3}+{a_stride}+{size}*\k, 28, 16, 17, 18, 19
    take_products \type, {a3}+2*{a_stride}+{size}*\k, 29, 20, 21, 22, 23
.endm

// AVX2's prefetches for a band cost 1% on Zen 5, so the flag at {rows_lie_apart} is not read.
.macro start_band
    lea {other}, [{next_a} + 2*{a_stride}]
    add {other}, {a_stride}
.endm

// A shallow tile is over before memory can answer, so each tile prefetches the next one's part of c.
.macro start_tile
    lea {cursor}, [{c} + 256]
    cmp {cursor}, {c_end}
    jne 6f
    lea {cursor}, [{c_last} + {c_stride} + 256]
    sub {cursor}, [{loops} + {width}]
6:
    mov [{loops} + {last_row_to_prefetch}], {c_last}
    sub [{loops} + {last_row_to_prefetch}], {c}
    add [{loops} + {last_row_to_prefetch}], {cursor}
.endm

// Each turn asks for one row of c, and moves a little way along all six rows of the next band. The
// requests are spread out, since a burst of misses would hold up b.
.macro prefetch_in_term k
    .if \k % 2 == 0
        prefetcht0 [{cursor} + 32*\k]
    .endif
    .if \k == 0
        prefetcht0 [{next_a}]
    .elseif \k < 3
        prefetcht0 [{next_a} + \k*{a_stride}]
    .elseif \k == 3
        prefetcht0 [{other}]
    .elseif \k == 4
        prefetcht0 [{other} + {a_stride}]
    .elseif \k == 5
        prefetcht0 [{other} + 2*{a_stride}]
    .elseif \k == 6
        add {next_a}, [{loops} + {prefetch_step}]
        add {other}, [{loops} + {prefetch_step}]
    .else
        add {cursor}, {c_stride}
        cmp {cursor}, [{loops} + {last_row_to_prefetch}]
        cmova {cursor}, [{loops} + {last_row_to_prefetch}]
    .endif
.endm

// Adds some sums to a row of c, and clears them for the next tile.
.macro finish_row type, address, sums:vararg
    .irp sum, \sums
        vaddp\type zmm\sum, zmm\sum, [\address + 64*(\sum % 4)]
        vmovups [\address + 64*(\sum % 4)], zmm\sum
        vxorps xmm\sum, xmm\sum, xmm\sum
    .endr
.endm

// The cursor is at row 3 of c.
.macro finish_tile type
    finish_row \type, {c}, 0, 1, 2, 3
    finish_row \type, {c}+{c_stride}, 4, 5, 6, 7
    finish_row \type, {c}+2*{c_stride}, 8, 9, 10, 11
    finish_row \type, {cursor}, 12, 13, 14, 15
    finish_row \type, {c}+4*{c_stride}, 16, 17, 18, 19
    finish_row \type, {c_last}, 20, 21, 22, 23
.endm
