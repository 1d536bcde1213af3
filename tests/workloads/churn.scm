;; Makes garbage between two calls of (gc), and prints Guile's count of collections after each, and the heap's size.
;; usage: guile churn.scm ROUNDS
(define (stat name) (assq-ref (gc-stats) name))

(define (churn rounds)
  (let ((recent (make-vector 20000 #f)))
    (do ((number 0 (+ number 1))) ((= number rounds))
      (vector-set! recent (modulo number 20000) (make-list 20 number)))))

(gc)
(define before (stat 'gc-times))
(churn (string->number (cadr (command-line))))
(gc)
(format #t "~a ~a ~a~%" before (stat 'gc-times) (stat 'heap-size))
