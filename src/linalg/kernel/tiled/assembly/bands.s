// c -= a * b, for values of {size} bytes, in tiles that are {tile_bytes} bytes wide. Names in braces are the
// operands in mod.rs. The macros that multiply and prefetch come from avx2.s or avx512.s.
//
// a, a3       the band's rows 0 and 3 of a
// c, c_last   the tile's rows 0 and 5 of c
// last_turn   the last place in row 0 of a from which eight terms are left
// c_end       where the band's row 0 of c ends
// next_a      the place to prefetch in the next band of a
// cursor      the row of c to prefetch in the depth loop, and a spare register outside it

.macro move_past terms
    add {b}, \terms*{tile_bytes}
    add {a3}, \terms*{size}
    add {a}, \terms*{size}
.endm

.macro tile type
    start_tile
    .p2align 4
5:
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
        prefetch_in_term \k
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
    finish_tile \type
.endm

clear_sums

// Each band.
2:
    lea {a3}, [{a_stride} + 2*{a_stride}]
    lea {next_a}, [{a} + 2*{a3}]
    add {a3}, {a}
    mov {cursor}, [{loops} + {depth}]
    lea {last_turn}, [{a} + {cursor} - 8*{size}]
    lea {c_last}, [{c_stride} + 4*{c_stride}]
    add {c_last}, {c}
    mov {c_end}, [{loops} + {width}]
    add {c_end}, {c}
    mov {b}, [{loops} + {first_strip}]
    start_band

// Each tile of the band.
4:
    .if {size} == 8
        tile d
    .else
        tile s
    .endif
    sub {a}, [{loops} + {depth}]
    sub {a3}, [{loops} + {depth}]
    add {b}, [{loops} + {strip_gap}]
    add {c_last}, {tile_bytes}
    add {c}, {tile_bytes}
    cmp {c}, {c_end}
    jne 4b

    lea {a}, [{a3} + 2*{a_stride}]
    add {a}, {a_stride}
    lea {c}, [{c_last} + {c_stride}]
    sub {c}, [{loops} + {width}]
    dec qword ptr [{loops} + {bands_left}]
    jnz 2b

// The compiler may place this text more than once.
.irp name, clear_sums, take_products, take_term, prefetch_in_term, finish_row, finish_tile
    .purgem \name
.endr
.irp name, start_band, start_tile, move_past, tile
    .purgem \name
.endr
