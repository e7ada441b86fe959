// c -= a * b, for values of {size} bytes. Names in braces are the operands of avx2.rs.
//
// ymm0 to ymm11        the sums, two for each row
// ymm12, ymm13         a row of b
// a, a3                the band's rows 0 and 3 of a
// c, c_last            the tile's rows 0 and 5 of c
// last_turn            the last place in row 0 of a from which eight terms are left
// c_end                where the band's row 0 of c ends
// next_a, next_a_end   the place in the next band to prefetch, and where its row ends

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

.macro move_past terms
    add {b}, \terms*64
    add {a3}, \terms*{size}
    add {a}, \terms*{size}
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

.macro tile type
    mov {cursor}, {c}
    .p2align 4
5:
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
        .if \k == 0
            prefetcht0 [{next_a}]
            add {next_a}, [{loops} + {prefetch_step}]
        .elseif \k == 4
            // The first six turns each ask for one row of c, since six misses at once would hold up b.
            prefetcht0 [{cursor}]
            add {cursor}, {c_stride}
            cmp {cursor}, {c_last}
            cmova {cursor}, {c_last}
        .endif
        take_term \type, \k
    .endr
    move_past 8
    cmp {a}, {last_turn}
    jbe 5b

    lea {cursor}, [{last_turn} + 8*{size}]
    cmp {a}, {cursor}
    je 8f
7:
    take_term \type, 0
    move_past 1
    cmp {a}, {cursor}
    jne 7b
8:
    lea {cursor}, [{c} + 2*{c_stride}]
    add {cursor}, {c_stride}
    finish_row \type, {c}, 0, 1
    finish_row \type, {c}+{c_stride}, 2, 3
    finish_row \type, {c}+2*{c_stride}, 4, 5
    finish_row \type, {cursor}, 6, 7
    finish_row \type, {c}+4*{c_stride}, 8, 9
    finish_row \type, {c_last}, 10, 11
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

.irp sum, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    vxorps xmm\sum, xmm\sum, xmm\sum
.endr

// Each band.
2:
    lea {a3}, [{a_stride} + 2*{a_stride}]
    lea {next_a}, [{a} + 2*{a3}]
    add {a3}, {a}
    mov {cursor}, [{loops} + {depth}]
    lea {next_a_end}, [{next_a} + {cursor}]
    lea {last_turn}, [{a} + {cursor} - 8*{size}]
    lea {c_last}, [{c_stride} + 4*{c_stride}]
    add {c_last}, {c}
    mov {c_end}, [{loops} + {width}]
    add {c_end}, {c}
    mov {b}, [{loops} + {first_strip}]

    // Both ends of the next band's rows are touched at once, so that their TLB misses overlap.
    cmp qword ptr [{loops} + {rows_lie_apart}], 0
    je 3f
    touch_next_band {a}, {a_stride}, 0
    touch_next_band {last_turn}, {a_stride}, 7*{size}
    touch_next_band {c}, {c_stride}, 0
    touch_next_band {c_end}, {c_stride}, -1
3:
    // Code that runs from the first-level caches looks unused to L2, so the operands push it out, and L2
    // then takes it out of those caches too. Fetching it again costs up to 1%, so every fourth band reads it.
    test byte ptr [{loops} + {bands_left}], 3
    jnz 4f
    lea {cursor}, [rip + 2b]
    .irp line, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33
        prefetcht1 [{cursor} + 64*\line]
    .endr

// Each tile of the band.
4:
    .if {size} == 8
        tile d
    .else
        tile s
    .endif

    // When a row of the next band has arrived, the one below follows. The last row is repeated.
    cmp {next_a}, {next_a_end}
    jb 6f
    lea {cursor}, [{a3} + 8*{a_stride}]
    add {next_a_end}, {a_stride}
    cmp {next_a_end}, {cursor}
    cmova {next_a_end}, {cursor}
    mov {next_a}, {next_a_end}
    sub {next_a}, [{loops} + {depth}]
6:
    sub {a}, [{loops} + {depth}]
    sub {a3}, [{loops} + {depth}]
    add {b}, [{loops} + {strip_gap}]
    add {c_last}, 64
    add {c}, 64
    cmp {c}, {c_end}
    jne 4b

    lea {a}, [{a3} + 2*{a_stride}]
    add {a}, {a_stride}
    lea {c}, [{c_last} + {c_stride}]
    sub {c}, [{loops} + {width}]
    dec qword ptr [{loops} + {bands_left}]
    jnz 2b

// The compiler may place this text more than once.
.purgem touch_next_band
.purgem tile
.purgem finish_row
.purgem move_past
.purgem take_term
.purgem take_products
