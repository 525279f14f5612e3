! Fortran's procedures have their module and their host before them, and no trailing underscore.
!
! Build dwarf: gfortran -g $SRC -o $OUT
! Build symbols: gfortran $SRC -o $OUT
! Stack dwarf: solver::relax::inner < solver::relax(n=3) < legacy < heat < main
! Stack symbols: inner* < solver::relax < legacy_ < MAIN__ < main
module solver
contains
  subroutine relax(n)
    integer :: n
    call inner()
  contains
    subroutine inner()
      logical, volatile :: go = .true.
      do while (go)
      end do
    end subroutine
  end subroutine
end module
subroutine legacy()
  use solver
  call relax(3)
end
program heat
  print '(a)', 'ready'
  flush(6)
  call legacy()
end program
