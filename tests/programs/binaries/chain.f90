module solver
    implicit none
    real(8), volatile :: total = 0
contains
    subroutine outer()
        real :: used
        do
            call inner()
            call cpu_time(used)
            if (used > 0.15) exit
        end do
    contains
        subroutine inner()
            integer :: i
            do i = 1, 200000
                total = total + i
            end do
        end subroutine
    end subroutine
end module

program chain
    use solver
    call outer()
    total = 0
end program
