package rules_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/rules"
)

func TestUniqueFindsEveryDuplicate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		n := random.IntN(70)
		numbers, texts, blobs, distinct := make([]int64, n), make([]string, n), make([][]byte, n), map[int64]bool{}
		for i := range n {
			numbers[i] = random.Int64N(int64(n * n))
			texts[i] = fmt.Sprint(numbers[i])
			blobs[i], distinct[numbers[i]] = []byte(texts[i]), true
		}
		if want := len(distinct) == n; rules.Unique(numbers) != want || rules.Unique(texts) != want || rules.UniqueBytes(blobs) != want {
			t.Fatalf("%v: want %t for each type", numbers, want)
		}
	}
}

func TestUniqueComparesFloatsByValue(t *testing.T) {
	for _, n := range []int{0, 100} {
		list := []float64{math.NaN(), math.NaN()}
		for i := range n + 1 {
			list = append(list, float64(i))
		}
		if !rules.Unique(list) || rules.Unique(append(list, math.Copysign(0, -1))) {
			t.Errorf("with %d items, NaN has to differ from itself and -0 to equal 0", len(list))
		}
	}
}
