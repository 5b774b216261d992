;; The inner loops of the scans. Each takes 64 bytes at a time. Those for CSV and JSON turn the bytes that
;; matter into 64-bit masks whose lowest bit is the first byte. Memory holds the bytes, from offset 0.
;; A state goes in and comes out as the bits that `../quoting.ts` names: 1 QUOTED, 2 MAY_OPEN, 4 ESCAPED.
(module
  (memory (export "memory") 1 1)
  ;; How many JSON arrays and objects are open.
  (global $depth (export "depth") (mut i32) (i32.const 0))
  ;; 1 where the last block ended in an escape character that applies to the next block's first byte.
  (global $escapesNext (mut i64) (i64.const 0))

  ;; The bytes of the block at $at that equal $byte once the bits of $ignored are set in them.
  (func $maskOf (param $at i32) (param $byte i32) (param $ignored i32) (result i64)
    (local $wanted v128) (local $set v128) (local $mask i64) (local $lane i32)
    (local.set $wanted (i8x16.splat (local.get $byte)))
    (local.set $set (i8x16.splat (local.get $ignored)))
    (local.set $lane (i32.const 48))
    (loop $lanes
      (local.set $mask
        (i64.or
          (i64.shl (local.get $mask) (i64.const 16))
          (i64.extend_i32_u
            (i8x16.bitmask
              (i8x16.eq
                (v128.or (v128.load (i32.add (local.get $at) (local.get $lane))) (local.get $set))
                (local.get $wanted))))))
      (local.set $lane (i32.sub (local.get $lane) (i32.const 16)))
      (br_if $lanes (i32.ge_s (local.get $lane) (i32.const 0))))
    (local.get $mask))

  ;; The bytes of the block at $at that are LF, CR, or one of the four bytes of $separators.
  (func $fieldEnds (param $at i32) (param $separators i32) (result i64)
    (local $mask i64)
    (local.set $mask
      (i64.or
        (call $maskOf (local.get $at) (i32.const 0x0a) (i32.const 0))
        (call $maskOf (local.get $at) (i32.const 0x0d) (i32.const 0))))
    (loop $each
      (local.set $mask
        (i64.or (local.get $mask) (call $maskOf (local.get $at) (local.get $separators) (i32.const 0))))
      (local.set $separators (i32.shr_u (local.get $separators) (i32.const 8)))
      (br_if $each (local.get $separators)))
    (local.get $mask))

  (func $lowestBit (param $mask i64) (result i64)
    (i64.and (local.get $mask) (i64.sub (i64.const 0) (local.get $mask))))

  ;; The bytes of the block at $at that follow an escape character which is not itself escaped.
  (func $escaped (param $at i32) (param $escape i32) (result i64)
    (local $escapes i64) (local $escaped i64) (local $first i64)
    (local.set $escaped (global.get $escapesNext))
    (global.set $escapesNext (i64.const 0))
    (local.set $escapes (call $maskOf (local.get $at) (local.get $escape) (i32.const 0)))
    (loop $each
      (local.set $escapes (i64.and (local.get $escapes) (i64.xor (local.get $escaped) (i64.const -1))))
      (if (i64.ne (local.get $escapes) (i64.const 0))
        (then
          (local.set $first (call $lowestBit (local.get $escapes)))
          (local.set $escapes (i64.xor (local.get $escapes) (local.get $first)))
          (local.set $escaped (i64.or (local.get $escaped) (i64.shl (local.get $first) (i64.const 1))))
          (global.set $escapesNext (i64.shr_u (local.get $first) (i64.const 63)))
          (br $each))))
    (local.get $escaped))

  ;; The bytes from each opening quote up to its closing one: each bit is the parity of the quotes so far.
  ;; $quoted is 1 where the block starts inside quotes.
  (func $inside (param $quotes i64) (param $quoted i64) (result i64)
    (local $bits i64)
    (local.set $bits (i64.xor (local.get $quotes) (local.get $quoted)))
    (local.set $bits (i64.xor (local.get $bits) (i64.shl (local.get $bits) (i64.const 1))))
    (local.set $bits (i64.xor (local.get $bits) (i64.shl (local.get $bits) (i64.const 2))))
    (local.set $bits (i64.xor (local.get $bits) (i64.shl (local.get $bits) (i64.const 4))))
    (local.set $bits (i64.xor (local.get $bits) (i64.shl (local.get $bits) (i64.const 8))))
    (local.set $bits (i64.xor (local.get $bits) (i64.shl (local.get $bits) (i64.const 16))))
    (i64.xor (local.get $bits) (i64.shl (local.get $bits) (i64.const 32))))

  (func $bit (param $state i32) (param $index i32) (result i64)
    (i64.extend_i32_u (i32.and (i32.shr_u (local.get $state) (local.get $index)) (i32.const 1))))

  (func $state (param $quoted i64) (param $mayOpen i64) (result i32)
    (i32.wrap_i64
      (i64.or
        (i64.or (local.get $quoted) (i64.shl (local.get $mayOpen) (i64.const 1)))
        (i64.shl (global.get $escapesNext) (i64.const 2)))))

  ;; Gives the state after $length bytes of CSV, a multiple of 64. $escape is -1 where there is none.
  (func (export "csv")
    (param $length i32) (param $state i32) (param $separators i32) (param $escape i32) (result i32)
    (local $at i32) (local $quoted i64) (local $mayOpen i64) (local $unescaped i64) (local $quotes i64)
    (local $fieldEnds i64) (local $inside i64) (local $openers i64) (local $plainQuotes i64)
    (local.set $quoted (call $bit (local.get $state) (i32.const 0)))
    (local.set $mayOpen (call $bit (local.get $state) (i32.const 1)))
    (global.set $escapesNext (call $bit (local.get $state) (i32.const 2)))
    (local.set $unescaped (i64.const -1))
    (loop $blocks
      (if (i32.ge_s (local.get $escape) (i32.const 0))
        (then
          (local.set $unescaped (i64.xor (call $escaped (local.get $at) (local.get $escape)) (i64.const -1)))))
      (local.set $quotes
        (i64.and (call $maskOf (local.get $at) (i32.const 0x22) (i32.const 0)) (local.get $unescaped)))
      (local.set $fieldEnds
        (i64.and (call $fieldEnds (local.get $at) (local.get $separators)) (local.get $unescaped)))
      ;; Every quote is taken to open or close. The first that would open in the middle of a field is plain
      ;; text, so it is struck out and the rest are judged again.
      (loop $judge
        (local.set $inside (call $inside (local.get $quotes) (local.get $quoted)))
        ;; A quote may open after a field's end, or after a closing quote.
        (local.set $openers
          (i64.and
            (i64.or (local.get $fieldEnds) (local.get $quotes))
            (i64.xor (local.get $inside) (i64.const -1))))
        (local.set $plainQuotes
          (i64.and
            (i64.and (local.get $quotes) (local.get $inside))
            (i64.xor
              (i64.or (i64.shl (local.get $openers) (i64.const 1)) (local.get $mayOpen))
              (i64.const -1))))
        (if (i64.ne (local.get $plainQuotes) (i64.const 0))
          (then
            (local.set $quotes (i64.xor (local.get $quotes) (call $lowestBit (local.get $plainQuotes))))
            (br $judge))))
      (local.set $quoted (i64.shr_u (local.get $inside) (i64.const 63)))
      (local.set $mayOpen (i64.shr_u (local.get $openers) (i64.const 63)))
      (local.set $at (i32.add (local.get $at) (i32.const 64)))
      (br_if $blocks (i32.lt_u (local.get $at) (local.get $length))))
    (call $state (local.get $quoted) (local.get $mayOpen)))

  ;; Gives the state after $length bytes of JSON, a multiple of 64, and moves $depth.
  ;; It stops where the depth falls to 0.
  (func (export "json") (param $length i32) (param $state i32) (result i32)
    (local $at i32) (local $quoted i64) (local $inside i64) (local $brackets i64) (local $byte i32)
    (local.set $quoted (call $bit (local.get $state) (i32.const 0)))
    (global.set $escapesNext (call $bit (local.get $state) (i32.const 2)))
    (loop $blocks
      (local.set $inside
        (call $inside
          (i64.and
            (call $maskOf (local.get $at) (i32.const 0x22) (i32.const 0))
            (i64.xor (call $escaped (local.get $at) (i32.const 0x5c)) (i64.const -1)))
          (local.get $quoted)))
      ;; With the bits 0x26 set, [ ] { } all become 0x7f. So do Y y _ DEL, which no JSON has outside strings.
      (local.set $brackets
        (i64.and
          (call $maskOf (local.get $at) (i32.const 0x7f) (i32.const 0x26))
          (i64.xor (local.get $inside) (i64.const -1))))
      (loop $each
        (if (i64.ne (local.get $brackets) (i64.const 0))
          (then
            (local.set $byte
              (i32.or
                (i32.load8_u (i32.add (local.get $at) (i32.wrap_i64 (i64.ctz (local.get $brackets)))))
                (i32.const 0x20)))
            (global.set $depth
              (i32.add
                (global.get $depth)
                (i32.sub
                  (i32.eq (local.get $byte) (i32.const 0x7b))
                  (i32.eq (local.get $byte) (i32.const 0x7d)))))
            (if (i32.eqz (global.get $depth)) (then (return (i32.const 0))))
            (local.set $brackets (i64.and (local.get $brackets) (i64.sub (local.get $brackets) (i64.const 1))))
            (br $each))))
      (local.set $quoted (i64.shr_u (local.get $inside) (i64.const 63)))
      (local.set $at (i32.add (local.get $at) (i32.const 64)))
      (br_if $blocks (i32.lt_u (local.get $at) (local.get $length))))
    (call $state (local.get $quoted) (i64.const 0)))

  ;; Counts the newlines in $length bytes, a multiple of 64.
  (func (export "newlines") (param $length i32) (result i32)
    (local $at i32) (local $newline v128) (local $counts v128)
    (local.set $newline (i8x16.splat (i32.const 10)))
    (loop $blocks
      ;; A byte that is equal gives -1, so the sums are negative. A window's blocks cannot overflow 16 bits.
      (local.set $counts
        (i16x8.sub
          (local.get $counts)
          (i16x8.extadd_pairwise_i8x16_s
            (i8x16.add
              (i8x16.add
                (i8x16.eq (v128.load (local.get $at)) (local.get $newline))
                (i8x16.eq (v128.load offset=16 (local.get $at)) (local.get $newline)))
              (i8x16.add
                (i8x16.eq (v128.load offset=32 (local.get $at)) (local.get $newline))
                (i8x16.eq (v128.load offset=48 (local.get $at)) (local.get $newline)))))))
      (local.set $at (i32.add (local.get $at) (i32.const 64)))
      (br_if $blocks (i32.lt_u (local.get $at) (local.get $length))))
    (local.set $counts (i32x4.extadd_pairwise_i16x8_u (local.get $counts)))
    (i32.add
      (i32.add (i32x4.extract_lane 0 (local.get $counts)) (i32x4.extract_lane 1 (local.get $counts)))
      (i32.add (i32x4.extract_lane 2 (local.get $counts)) (i32x4.extract_lane 3 (local.get $counts))))))
