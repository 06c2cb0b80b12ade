package main

type mixer struct{ value uint64 }

func (m *mixer) inner() {
	for i := uint64(0); i < 150000000; i++ {
		m.value = m.value*31 + i
	}
}

//go:noinline
func (m *mixer) outer() {
	m.inner()
}

//go:noinline
func run() {
	new(mixer).outer()
}

func main() {
	run()
}
