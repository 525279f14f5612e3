-- Ada's names are joined by dots, with operators in quotes and no numbers for overloads.
--
-- Build dwarf: gnatmake -q -g $SRC -o $OUT
-- Build symbols: gnatmake -q $SRC -o $OUT
-- Stack: app.engine."+" < app.engine.spin < app.engine.spin < app < main
with Ada.Text_IO;

procedure App is
   package Engine is
      procedure Spin;
   end Engine;

   package body Engine is
      Go : Boolean := True with Volatile;

      function "+" (Value : Boolean) return Boolean is
      begin
         while Go loop
            null;
         end loop;
         return Value;
      end "+";

      procedure Spin (Value : Boolean) is
      begin
         Go := +Value;
      end Spin;

      procedure Spin is
      begin
         Spin (True);
      end Spin;
   end Engine;
begin
   Ada.Text_IO.Put_Line ("ready");
   Ada.Text_IO.Flush;
   Engine.Spin;
end App;
