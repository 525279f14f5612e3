(* OCaml's names are joined by dots, with operators spelled out and no stamps.
 *
 * Build dwarf: cp $SRC . && ocamlopt -g lists.ml -o $OUT
 * Build symbols: cp $SRC . && ocamlopt lists.ml -o $OUT
 * Stack: Lists.+! < Lists.fun_* < Stdlib.List.map < Lists.spin_all < Lists.entry
 *)
let[@inline never] rec ( +! ) a b = if Sys.opaque_identity true then a +! b else 0
let[@inline never] spin_all items = List.length (List.map (fun item -> 1 + (item +! 2)) items) + 1

let () =
  print_endline "ready";
  print_int (spin_all [ 1 ])
