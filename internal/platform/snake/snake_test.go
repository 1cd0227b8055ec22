package snake

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLettersOfOtherScriptsAreKept(t *testing.T) {
	for text, want := range map[string]string{
		"Order Completed": "order_completed",
		"größe":           "gr_e",
		"µs 🎉\ufe0f":      "s",
		"Заказ Оформлен":  "заказ_оформлен",
		"суммаЗаказа USD": "сумма_заказа_usd",
		"plan価格":          "plan価格",
		"ビール":             "ビール",
		"ヒ\u3099ル":        "ビル",
		"कीमत":            "कीमत",
		"_عدد ٣!":         "عدد_٣",
	} {
		assert.Equal(t, want, Case(text), text)
	}
}

func TestANameInSnakeCaseStaysAsItIs(t *testing.T) {
	rng, alphabet := rand.New(rand.NewPCG(1, 0)), []rune("aB1_ éжЖ価ー٣\x00🎉")
	for range 5000 {
		text := make([]rune, rng.IntN(8))
		for i := range text {
			text[i] = alphabet[rng.IntN(len(alphabet))]
		}
		name := Case(string(text))
		require.Equal(t, name, Case(name), "%q", string(text))
	}
}
