! Trains a small network on y = (a b, a - b), and takes its Jacobian, through the C API.
!
!   gfortran jacobian.f90 $(pkg-config --libs pullback) && ./a.out
!
! Pullback's arrays are row-major, so its shape [rows, 2] is Fortran's (2, rows).

! The part of pullback/pullback.h that the program uses. Every handle is a c_ptr.
module pullback
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: pb_float64 = 12

  type, bind(c) :: pb_array
    type(c_ptr) :: data
    integer(c_int) :: dtype, rank
    type(c_ptr) :: shape
  end type

  interface
    type(c_ptr) function pb_last_error() bind(c)
      import
    end function
    integer(c_int) function pb_graph_create(seed, graph) bind(c)
      import
      integer(c_int64_t), value :: seed
      type(c_ptr) :: graph
    end function
    integer(c_int) function pb_input(graph, name, dtype, shape, variable) bind(c)
      import
      type(c_ptr), value :: graph
      character(kind=c_char) :: name(*), shape(*)
      integer(c_int), value :: dtype
      type(c_ptr) :: variable
    end function
    integer(c_int) function pb_parameter_init(graph, name, dtype, shape, init, options, variable) bind(c)
      import
      type(c_ptr), value :: graph
      character(kind=c_char) :: name(*), shape(*), init(*), options(*)
      integer(c_int), value :: dtype
      type(c_ptr) :: variable
    end function
    integer(c_int) function pb_apply(graph, op, inputs, count, attributes, results, result_count) bind(c)
      import
      type(c_ptr), value :: graph
      character(kind=c_char) :: op(*), attributes(*)
      type(c_ptr) :: inputs(*), results
      integer(c_int), value :: count, result_count
    end function
    integer(c_int) function pb_graph_set_outputs(graph, outputs, count) bind(c)
      import
      type(c_ptr), value :: graph
      type(c_ptr) :: outputs(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function pb_jacobian(y, x, derivatives) bind(c)
      import
      type(c_ptr), value :: y, x
      type(c_ptr) :: derivatives
    end function
    integer(c_int) function pb_plan_create(graph, inputs, count, outputs, output_count, dims, threads, plan) bind(c)
      import
      type(c_ptr), value :: graph
      type(c_ptr) :: inputs(*), outputs(*), plan
      integer(c_int), value :: count, output_count, threads
      character(kind=c_char) :: dims(*)
    end function
    integer(c_int) function pb_plan_run(plan, inputs, count, outputs, output_count) bind(c)
      import
      type(c_ptr), value :: plan
      type(pb_array) :: inputs(*), outputs(*)
      integer(c_int), value :: count, output_count
    end function
    integer(c_int) function pb_trainer_create(graph, loss, optimizer, settings, threads, trainer) bind(c)
      import
      type(c_ptr), value :: graph
      character(kind=c_char) :: loss(*), optimizer(*), settings(*)
      integer(c_int), value :: threads
      type(c_ptr) :: trainer
    end function
    integer(c_int) function pb_trainer_fit(trainer, data, count, batch_size, epochs, loss) bind(c)
      import
      type(c_ptr), value :: trainer
      type(pb_array) :: data(*)
      integer(c_int), value :: count
      integer(c_int64_t), value :: batch_size, epochs
      real(c_double) :: loss
    end function
    subroutine pb_graph_free(graph) bind(c)
      import
      type(c_ptr), value :: graph
    end subroutine
    subroutine pb_plan_free(plan) bind(c)
      import
      type(c_ptr), value :: plan
    end subroutine
    subroutine pb_trainer_free(trainer) bind(c)
      import
      type(c_ptr), value :: trainer
    end subroutine
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Ends the program with the library's message, unless the call has succeeded.
  subroutine check(status)
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: message(:)
    if (status == 0) return
    call c_f_pointer(pb_last_error(), message, [strlen(pb_last_error())])
    print *, message
    error stop 1
  end subroutine

end module

program jacobian_of_a_network
  use pullback
  implicit none

  character, parameter :: z = c_null_char
  integer, parameter :: side = 15, rows = side * side
  real(c_double), target :: points(2, rows), targets(2, rows), point(2), transposed(2, 2)
  integer(c_int64_t), target :: data_shape(2) = [rows, 2], jacobian_shape(4) = [1, 2, 1, 2]
  real(c_double) :: loss, exact(2, 2)
  type(c_ptr) :: graph, x, hidden, y, derivatives, trainer, plan
  integer :: row

  call check(pb_graph_create(0_c_int64_t, graph))
  call check(pb_input(graph, 'x'//z, pb_float64, '["batch", 2]'//z, x))
  call check(pb_apply(graph, 'tanh'//z, [layer(x, 'hidden', '16', '2')], 1, z, hidden, 1))
  y = layer(hidden, 'output', '2', '16')
  call check(pb_graph_set_outputs(graph, [y], 1))

  do row = 1, rows
    points(:, row) = 2.0_c_double * [mod(row - 1, side), (row - 1) / side] / (side - 1) - 1
  end do
  targets(1, :) = points(1, :) * points(2, :)
  targets(2, :) = points(1, :) - points(2, :)
  call check(pb_trainer_create(graph, 'mse'//z, 'lbfgs'//z, z, 0, trainer))
  call check(pb_trainer_fit(trainer, [pb_array(c_loc(points), pb_float64, 2, c_loc(data_shape)), &
                                      pb_array(c_loc(targets), pb_float64, 2, c_loc(data_shape))], &
                            2, int(rows, c_int64_t), 300_c_int64_t, loss))
  call pb_trainer_free(trainer)

  point = [0.5, -0.25]
  call check(pb_jacobian(y, x, derivatives))
  call check(pb_plan_create(graph, [x], 1, [derivatives], 1, '{"batch": 1}'//z, 0, plan))
  call check(pb_plan_run(plan, [pb_array(c_loc(point), pb_float64, 2, c_loc(jacobian_shape))], 1, &
                         [pb_array(c_loc(transposed), pb_float64, 4, c_loc(jacobian_shape))], 1))
  call pb_plan_free(plan)
  call pb_graph_free(graph)

  exact(1, :) = [point(2), point(1)]
  exact(2, :) = [1, -1]
  do row = 1, 2
    print '(a, i1, a, 2f7.3, a, 2f7.3)', 'dy', row, '/dx =', transposed(:, row), ', exactly', exact(row, :)
  end do
  if (.not. all(abs(transpose(transposed) - exact) < 0.02)) error stop 1

contains

  type(c_ptr) function layer(input, name, outputs, inputs)
    type(c_ptr), intent(in) :: input
    character(*), intent(in) :: name, outputs, inputs
    type(c_ptr) :: weight, bias
    call check(pb_parameter_init(graph, name//'/weight'//z, pb_float64, '['//outputs//','//inputs//']'//z, &
                                 'xavier_normal'//z, z, weight))
    call check(pb_parameter_init(graph, name//'/bias'//z, pb_float64, '['//outputs//']'//z, &
                                 'normal'//z, '{"std": 0.5}'//z, bias))
    call check(pb_apply(graph, 'linear'//z, [input, weight, bias], 3, z, layer, 1))
  end function

end program
